import pytest

from qa.engine.reader import LlamaReader
from tests.engine.tiny_model import write_tiny_model


@pytest.fixture(scope="package")
def smol(model_file):
    reader = LlamaReader(model_file, keep_bytes=2**28)
    yield reader
    reader.close()


@pytest.fixture
def tiny(tmp_path):
    """Opens models of random weights in full precision, whose scores can be compared closely."""
    opened = []

    def open_tiny(keep_bytes=0, max_context=None, **shape):
        path = write_tiny_model(tmp_path / f"tiny-{len(opened)}.gguf", **shape)
        opened.append(
            LlamaReader(path, threads=1, keep_bytes=keep_bytes, max_context=max_context, flash_attention=False)
        )
        return opened[-1]

    yield open_tiny
    for reader in opened:
        reader.close()
