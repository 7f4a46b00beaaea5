"""Sentence vectors from all-MiniLM-L6-v2, through ONNX Runtime."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qa.cohorts.errors import CohortError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
MAX_TOKENS = 256

Vectors = NDArray[np.float32]

_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


class Embedder:
    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Its threads would spin beside those of llama.cpp.
        options.intra_op_num_threads = 1
        self._tokenizer = Tokenizer.from_file(str(folder / _FILES[0]))
        self._model = onnxruntime.InferenceSession(folder / _FILES[1], options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Of unit length. A long text is known by its beginning; the search by words sees all of it."""
        return np.array([self._embed(text) for text in texts], dtype=np.float32).reshape(len(texts), DIMENSIONS)

    def _embed(self, text: str) -> Vectors:
        # Zero is the padding that the tokenizer adds.
        ids = [int(each) for each in self._tokenizer.encode(text[: MAX_TOKENS * 10]).ids if each]
        tokens = np.array([ids[:-1][: MAX_TOKENS - 1] + ids[-1:]], dtype=np.int64)
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        mean = self._model.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def files(models: Path) -> list[Path]:
    return [_folder(models) / name for name in _FILES]


def installed(models: Path) -> Embedder | None:
    """Never uses the network."""
    return _load(_folder(models)) if all(file.exists() for file in files(models)) else None


def fetch(models: Path) -> Embedder:
    from huggingface_hub import hf_hub_download

    for name in _FILES:
        try:
            if not (_folder(models) / name).exists():
                hf_hub_download(REPOSITORY, name, local_dir=_folder(models))
        except Exception as error:  # the hub's errors share no base class with those of its HTTP client
            raise CohortError(f"{REPOSITORY} could not be fetched ({type(error).__name__}).") from error
    return _load(_folder(models))


@cache
def _load(folder: Path) -> Embedder:
    try:
        return Embedder(folder)
    except Exception as error:  # neither library has a base class for a damaged file
        raise CohortError(f"The embedding model in {folder} cannot be loaded. Delete it to fetch it again.") from error


def _folder(models: Path) -> Path:
    return models / REPOSITORY.replace("/", "--")
