# Making a virtual environment with kibitz in it. Sourced by ./run, ./test and install.sh.

TORCH=torch==2.13.0
TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu

fail() {
    echo "kibitz: $1" >&2
    exit 1
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            python=$candidate
            return
        fi
    done
    found=$("${PYTHON:-python3}" --version 2>/dev/null) || found="no ${PYTHON:-python3}"
    fail "Python 3.11 or newer is needed (found $found): install it, or set PYTHON to its path."
}

# install_kibitz FOLDER PIP_ARGUMENT...
install_kibitz() {
    venv=$1
    shift
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        find_python
        "$python" -c 'import ensurepip, venv' 2>/dev/null ||
            fail "$python has no venv module: install it (on Debian and Ubuntu, apt install python3-venv)."
        "$python" -m venv --clear "$venv" || fail "Cannot create $venv: check the disk and your permissions."
    fi
    # The usual build of torch brings several gigabytes of CUDA. An operator's own sources are used alone.
    if ! "$venv/bin/python" -m pip config list |
        grep -Eq "^(global|install|:env:)\.((extra-)?index-url|find-links|no-index)='[^']"; then
        "$venv/bin/python" -m pip install --no-deps --index-url "$TORCH_CPU_INDEX" "$TORCH" ||
            fail "Cannot get torch from $TORCH_CPU_INDEX: check the network, or set PIP_INDEX_URL to a mirror."
    fi
    "$venv/bin/python" -m pip install "$TORCH" "$@" ||
        fail "The installation failed: mend what pip reports above, and run this again."
}

# prepare_checkout CHECKOUT [EXTRAS] keeps CHECKOUT/.venv up to date, at no cost when it already is.
prepare_checkout() {
    stamp=$1/.venv/installed${2:-}
    wanted="$1 $(cat "$1/pyproject.toml" "$1/deploy/environment.sh" | cksum)"
    if [ ! -x "$1/.venv/bin/python" ] || [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing into $1/.venv. The first time takes a few minutes." >&2
        # Standard input and output belong to the command that follows.
        install_kibitz "$1/.venv" --editable "$1${2:-}" </dev/null >&2
        echo "$wanted" | tee "$1/.venv/installed" >"$stamp"
    fi
}
