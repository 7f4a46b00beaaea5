import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qa.engine import convert, embedding, sources
from qa.engine.errors import ModelUnavailable
from qa.engine.pins import PINS, Pin


def test_a_model_that_two_fetch_at_once_is_converted_once_and_both_get_it_whole(tmp_path, monkeypatch):
    written = []

    def write_slowly(_, target):
        written.append(target)
        with target.open("w") as file:
            time.sleep(0.3)
            file.write("weights")

    monkeypatch.setattr(sources, "download", lambda repository, name, folder: tmp_path / name)
    monkeypatch.setattr(convert, "_write_f16", write_slowly)
    source = sources.KNOWN_MODELS["smollm2-135m"]
    with ThreadPoolExecutor(2) as pool:
        got = list(pool.map(lambda _: sources.fetch(source, "F16", tmp_path).read_text(), range(2)))
    assert got == ["weights", "weights"]
    assert len(written) == 1


def test_a_pinned_file_is_fetched_at_its_revision_and_deleted_if_it_is_another(tmp_path, monkeypatch):
    served = {"abc": b"weights"}

    def download(repository, name, local_dir, revision):
        (local_dir / name).write_bytes(served[revision])
        return local_dir / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setitem(PINS, "owner/Small", Pin("abc", {"file": hashlib.sha256(b"weights").hexdigest()}))
    assert sources.download("owner/Small", "file", tmp_path).read_bytes() == b"weights"
    served["abc"] = b"others"
    with pytest.raises(ModelUnavailable, match="wrong SHA-256"):
        sources.download("owner/Small", "file", tmp_path)
    assert not (tmp_path / "file").exists()
    assert sources.download("owner/Small", "another quantisation", tmp_path).read_bytes() == b"others"


@pytest.mark.parametrize("name", ["qwen3-4b", "qwen3-30b"])
def test_a_known_gguf_is_checked_against_its_hash(name, tmp_path, monkeypatch):
    source = sources.KNOWN_MODELS[name]
    pin = PINS[source.repository]

    def download(repository, file, local_dir, revision):
        assert revision == pin.revision
        (tmp_path / file).write_bytes(b"others")
        return tmp_path / file

    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _, revision: {pin.revision: pin.hashes}[revision])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ModelUnavailable, match="wrong SHA-256"):
        sources.fetch(source, source.quant, tmp_path)


def test_every_file_of_a_checkpoint_or_an_embedder_has_a_hash():
    files = {each.repository: convert.CHECKPOINT_FILES for each in sources.KNOWN_MODELS.values() if each.checkpoint}
    files |= {each.repository: each.names for each in embedding.MODELS}
    assert all(set(PINS[repository].hashes) == set(names) for repository, names in files.items())
