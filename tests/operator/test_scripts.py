import pytest


def test_run_takes_the_cpu_torch_and_installs_again_only_after_a_change(machine):
    run = machine.checkout / "run"
    assert machine.run(run, "--version").stdout.startswith("kibitz, version")
    assert machine.calls("pip install") == [
        "--no-deps --index-url https://download.pytorch.org/whl/cpu torch==2.13.0",
        f"torch==2.13.0 --editable {machine.checkout}",
    ]
    assert machine.run(run, "--version").stderr == ""

    with (machine.checkout / "pyproject.toml").open("a") as project:
        project.write("# changed\n")
    machine.run(run, "--version")
    assert len(machine.calls("pip install")) == 4


@pytest.mark.parametrize(
    "own",
    [
        {"PIP_INDEX_URL": "https://example.org/simple"},
        {"PIP_FIND_LINKS": "wheels"},
        {"PIP_FILE_SAYS": "global.index-url='https://example.org/simple'"},
        {"PIP_FILE_SAYS": "install.find-links='wheels'"},
    ],
)
def test_an_operators_own_sources_are_used_alone(machine, own):
    machine.run(machine.checkout / "run", "--version", **own)
    assert machine.calls("pip install") == [f"torch==2.13.0 --editable {machine.checkout}"]


def test_test_adds_the_dev_extra_which_also_serves_run(machine):
    assert machine.run(machine.checkout / "test", "--version").stdout.startswith("pytest")
    machine.run(machine.checkout / "run", "--version")
    assert machine.calls("pip install")[-1].endswith("[dev]")


def test_a_failed_installation_is_tried_again(machine):
    assert machine.run(machine.checkout / "run", "--version", PIP_FAILS="1").returncode == 1
    assert machine.run(machine.checkout / "run", "--version").returncode == 0


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        ("exit 127", "Python 3.11 or newer is needed (found no "),
        ('[ "$1" = --version ] && echo Python 3.9.2', "needed (found Python 3.9.2)"),
        ("case $2 in *venv*) exit 1 ;; esac", "apt install python3-venv"),
    ],
)
def test_an_unfit_python_is_named_with_its_fix(machine, python, cause):
    failed = machine.run(machine.checkout / "run", PYTHON=machine.stand_in("unfit", python))
    assert failed.returncode == 1
    assert cause in failed.stderr.splitlines()[-1]
