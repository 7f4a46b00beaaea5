"""A BERT encoder's forward pass in NumPy, so that answering needs no PyTorch."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from scipy.special import ndtr, softmax

States = NDArray[np.float32]

# Most of the file, and so left on disk.
_WORDS = "embeddings.word_embeddings.weight"
TEXTS_A_BATCH = 64


class Bert:
    def __init__(self, weights: Path, config: Path) -> None:
        self._config = json.loads(config.read_bytes())
        self._file = safe_open(weights, "numpy")
        self._weights = {name: self._file.get_tensor(name) for name in self._file.keys() if name != _WORDS}  # noqa: SIM118

    def states(self, texts: Sequence[Sequence[int]]) -> list[States]:
        """For each text, the last layer's state at each of its tokens."""
        batches = (texts[start : start + TEXTS_A_BATCH] for start in range(0, len(texts), TEXTS_A_BATCH))
        return [states for batch in batches for states in self._encode(batch)]

    def _encode(self, texts: Sequence[Sequence[int]]) -> list[States]:
        words, starts = self._file.get_slice(_WORDS), np.cumsum([len(text) for text in texts])[:-1]
        x = np.concatenate([words[token : token + 1] for text in texts for token in text])
        x += self._weights["embeddings.position_embeddings.weight"][[at for text in texts for at in range(len(text))]]
        x = self._normalised("embeddings", x + self._weights["embeddings.token_type_embeddings.weight"][0])
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = (
                np.split(self._linear(f"{layer}.attention.self.{n}", x), starts) for n in ("query", "key", "value")
            )
            attended = np.concatenate([self._attend(*own) for own in zip(*parts, strict=True)])
            x = self._added(f"{layer}.attention.output", attended, x)
            inner = self._linear(f"{layer}.intermediate.dense", x)
            x = self._added(f"{layer}.output", inner * ndtr(inner), x)
        return np.split(x, starts)

    def _attend(self, *parts: States) -> States:
        heads = self._config["num_attention_heads"]
        query, key, value = (part.reshape(len(part), heads, -1).swapaxes(0, 1) for part in parts)
        weights = softmax(query @ key.swapaxes(1, 2) * query.shape[-1] ** -0.5, axis=-1)
        return (weights @ value).swapaxes(0, 1).reshape(parts[0].shape)

    def _added(self, name: str, x: States, residual: States) -> States:
        return self._normalised(name, self._linear(f"{name}.dense", x) + residual)

    def _linear(self, name: str, x: States) -> States:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, name: str, x: States) -> States:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        return x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
