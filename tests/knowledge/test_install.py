import pytest

from knowledge.embedding import install


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The files that the model's repository has, by name. Each holds its own name."""
    names = {"sentencepiece.bpe.model", "onnx/model_quint8_avx2.onnx", "onnx/model_qint8_arm64.onnx"}

    def download(_, name):
        if name not in names:
            raise ConnectionError(name)
        (tmp_path / "download").write_text(name)
        return tmp_path / "download"

    monkeypatch.setattr(install, "hf_hub_download", download)
    return names


@pytest.mark.parametrize(("machine", "variant"), [("x86_64", "avx2"), ("aarch64", "arm64")])
def test_the_published_file_for_this_processor_is_used(hub, tmp_path, monkeypatch, machine, variant):
    monkeypatch.setattr(install.platform, "machine", lambda: machine)
    install.install(tmp_path / "model")
    hub.clear()
    install.install(tmp_path / "model")
    assert variant in (tmp_path / "model" / "model.onnx").read_text()


def test_a_download_that_breaks_off_leaves_no_model_and_can_be_repeated(hub, tmp_path):
    networks = hub - {"sentencepiece.bpe.model"}
    hub -= networks
    with pytest.raises(ConnectionError):
        install.install(tmp_path / "model")
    assert not (tmp_path / "model").exists()
    hub |= networks
    install.install(tmp_path / "model")
    assert (tmp_path / "model" / "model.onnx").exists()
