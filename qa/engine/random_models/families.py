"""Writes the file of one family, whole or split."""

import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from qa.engine.random_models import layers
from qa.engine.random_models.layers import Shape
from qa.engine.random_models.vocabulary import ALWAYS_THINKS, GEMMA, LLAMA3, THINKS_UNLESS_TOLD, Vocabulary

FAMILIES = {
    "llama3": ("llama", LLAMA3),
    "qwen3": ("qwen3", Vocabulary(THINKS_UNLESS_TOLD)),
    "qwen3-moe": ("qwen3moe", Vocabulary()),
    "gemma3": ("gemma3", GEMMA),
    "reasoning": ("qwen3", Vocabulary(ALWAYS_THINKS)),
    "hybrid": ("qwen35", Vocabulary(THINKS_UNLESS_TOLD)),
    "recurrent": ("mamba", Vocabulary()),
}
TINY = Shape()
QWEN3_4B = Shape(2560, 36, 32, 8, 128, 9728, vocabulary=151_936, context=32_768)

_Q8_BLOCK = 32


def write_random_model(
    path: Path,
    architecture: str,
    vocabulary: Vocabulary,
    shape: Shape = TINY,
    *,
    quantised: bool = False,
    tensors_a_part: int = 0,
) -> Path:
    """In full precision, so that scores can be compared closely, or else as Q8_0. Returns the first part."""
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=tensors_a_part)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0 if quantised else gguf.LlamaFileType.ALL_F32)
    layers.describe(writer, architecture, shape)
    random = np.random.default_rng(0)
    # Matrices of one size share their random bytes, so that a model of gigabytes is written from little memory.
    blocks: dict[tuple[int, ...], NDArray[np.uint8]] = {}
    for name, size in layers.tensors(architecture, shape, vocabulary.write(writer, shape.vocabulary)).items():
        if quantised and len(size) == 2 and size[1] % _Q8_BLOCK == 0:
            if size not in blocks:
                blocks[size] = _q8_weights(random, *size)
            writer.add_tensor(name, blocks[size], raw_dtype=gguf.GGMLQuantizationType.Q8_0)
        else:
            writer.add_tensor(name, _weights(random, name, size).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]


def _weights(random: np.random.Generator, name: str, size: tuple[int, ...]) -> NDArray[Any]:
    if "norm" in name:
        return np.ones(size)
    if name.endswith("ssm_a"):  # slow decay, so that a recurrent state remembers the start of a record
        return -random.uniform(0.001, 0.02, size)
    return random.normal(0, _spread(size[-1]), size)


def _q8_weights(random: np.random.Generator, rows: int, columns: int) -> NDArray[np.uint8]:
    blocks = random.integers(0, 256, (rows, columns // _Q8_BLOCK, 2 + _Q8_BLOCK), np.uint8)
    byte_spread = 256 / math.sqrt(12)
    blocks[:, :, :2] = np.array([_spread(columns) / byte_spread], np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def _spread(inputs: int) -> float:
    return 1.6 / math.sqrt(max(inputs, 16))
