"""Sentence vectors, from a small English model and a larger one that reads Finnish too."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from qa.engine.errors import BadModelFile
from qa.engine.sources import download

DIMENSIONS = 384
MAX_TOKENS = 256
# Some 40 MB.
REMEMBERED_TEXTS = 20_000

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """Of unit length. A long text is known by its beginning; the search by words sees all of it."""


class OnnxEmbedder:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # Or its import would report this machine to its maker, before any call could stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Its threads would spin beside those of llama.cpp.
        options.intra_op_num_threads = 1
        self._tokens = _tokenizer(tokenizer)
        self._model = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _pooled([self._states(np.array([self._tokens(text)], dtype=np.int64)) for text in texts])

    def _states(self, tokens: NDArray[np.int64]) -> Vectors:
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        return self._model.run(None, feed)[0][0]


class BertEmbedder:
    """For a model that is published only as safetensors."""

    def __init__(self, tokenizer: Path, weights: Path, config: Path) -> None:
        from qa.engine.bert import Bert

        self._tokens, self._model = _tokenizer(tokenizer), Bert(weights, config)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _pooled(self._model.states([self._tokens(text) for text in texts]))


@dataclass(frozen=True)
class RememberingEmbedder:
    """`known` holds patients' sentences, so its owner must empty it after an erasure."""

    embedder: Embedder
    known: dict[str, Vectors]

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(self.known) > REMEMBERED_TEXTS:
            self.known.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        self.known.update(zip(new, self.embedder.embed(new), strict=True))
        return np.array([self.known[text] for text in texts])


@dataclass(frozen=True)
class EmbeddingModel:
    repository: str
    names: tuple[str, ...]
    kind: Callable[..., Embedder]

    def files(self, models: Path) -> list[Path]:
        return [self._folder(models) / name for name in self.names]

    def is_installed(self, models: Path) -> bool:
        return all(file.exists() for file in self.files(models))

    def installed(self, models: Path) -> Embedder | None:
        """Never uses the network."""
        return _load(self, models) if self.is_installed(models) else None

    def fetch(self, models: Path) -> Embedder:
        for name, file in zip(self.names, self.files(models), strict=True):
            if not file.exists():
                download(self.repository, name, self._folder(models))
        return _load(self, models)

    def _folder(self, models: Path) -> Path:
        return models / self.repository.replace("/", "--")


ENGLISH = EmbeddingModel("Xenova/all-MiniLM-L6-v2", ("tokenizer.json", "onnx/model_quantized.onnx"), OnnxEmbedder)
MULTILINGUAL = EmbeddingModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ("tokenizer.json", "model.safetensors", "config.json"),
    BertEmbedder,
)
MODELS = (ENGLISH, MULTILINGUAL)


@cache
def _load(model: EmbeddingModel, models: Path) -> Embedder:
    files = model.files(models)
    try:
        return model.kind(*files)
    except Exception as error:  # none of the libraries has a base class for a damaged file
        message = f"The embedding model in {files[0].parent} cannot be loaded. Delete it to fetch it again."
        raise BadModelFile(message) from error


def _tokenizer(file: Path) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return lambda text: tokenizer.encode(text[: MAX_TOKENS * 10]).ids


def _pooled(states: Sequence[Vectors]) -> Vectors:
    means = np.array([each.mean(axis=0) for each in states], dtype=np.float32).reshape(len(states), DIMENSIONS)
    return means / np.linalg.norm(means, axis=1, keepdims=True)
