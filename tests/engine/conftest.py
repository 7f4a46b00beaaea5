from dataclasses import replace

import pytest

from qa.engine.random_models.families import FAMILIES, write_random_model
from qa.engine.random_models.vocabulary import Vocabulary
from qa.engine.reader import LlamaReader
from qa.engine.runtime_settings import Overrides

EXACT = Overrides(threads=1, batch=256, cache_type="f32")


@pytest.fixture(scope="package")
def smol(model_file):
    reader = LlamaReader(model_file, keep_bytes=2**28)
    yield reader
    reader.close()


@pytest.fixture
def tiny(tmp_path):
    """Opens models of random weights in full precision, whose scores can be compared closely."""
    opened = []

    def open_tiny(
        family=None, *, keep_bytes=0, max_context=None, overrides=EXACT, path=None, instructions=None, **vocabulary
    ):
        architecture, own = FAMILIES[family] if family else ("llama", Vocabulary())
        path = path or write_random_model(tmp_path / f"{len(opened)}.gguf", architecture, replace(own, **vocabulary))
        opened.append(
            LlamaReader(
                path,
                overrides=overrides,
                keep_bytes=keep_bytes,
                max_context=max_context,
                sha256=family or "llama",
                instructions=instructions,
            )
        )
        return opened[-1]

    yield open_tiny
    for reader in opened:
        reader.close()
