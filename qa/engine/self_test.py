"""Tries a model file before it is registered, so that a bad one fails then and not before a clinician."""

from dataclasses import dataclass
from pathlib import Path

import gguf

from qa.engine.reader import LlamaReader
from qa.engine.requests import Choice, Prompt, Reading


@dataclass(frozen=True)
class ModelFacts:
    parameters: int
    context: int
    quant: str


def self_test(path: Path, threads: int | None, gpu_layers: int) -> ModelFacts:
    reader = LlamaReader(path, threads=threads, gpu_layers=gpu_layers)
    try:
        prompt = Prompt("\n\nWhich side?")
        reader.read(Reading("Answer from the note.", "The left wrist is broken."), [prompt], lambda *_: None)
        reader.score([Choice((prompt,), {"Left": ("Left",), "Right": ("Right",)}, ending="turn")])
        model = reader.model
        quants = {str(kind.value): kind.name.partition("_")[2] for kind in gguf.LlamaFileType}
        return ModelFacts(model.parameters, model.trained_context, quants.get(model.file_type, ""))
    finally:
        reader.close()
