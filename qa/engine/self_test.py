"""Tries a model file before it is registered, so that a bad one fails then and not before a clinician."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from qa.engine.errors import BadModelFile
from qa.engine.fresh_pass import fresh_score
from qa.engine.reader import LlamaReader, carry_on
from qa.engine.requests import Choice, Prompt, Reading

NOTE = Reading("Answer from the note.", "She fell on the ice on Monday. The left wrist is broken.")
OTHER_NOTE = Reading("Answer from the note.", "He has had a cough for a week.")
SIDE = Choice((Prompt("\n\nWhich wrist is broken?", "Side:"),), {"Left": (" left",), "Right": (" right",)}, "mean")
# Quantised arithmetic moves a log-probability by tenths between one kernel and another, and a low one by more.
FORK_TOLERANCE, FORK_TOLERANCE_SHARE = 1.5, 0.15
# A restored state goes through the same arithmetic as before.
RESTORE_TOLERANCE = 0.1
KEEP_BYTES = 2**30


@dataclass(frozen=True)
class ModelFacts:
    parameters: int
    context: int
    quant: str
    findings: dict[str, Any]


def self_test(reader: LlamaReader, adapter: Path | None = None) -> ModelFacts:
    """The reader must be able to keep a state. A wrong answer is noted; an unfaithful state refuses the file."""
    started, model = time.perf_counter(), reader.model
    fresh = [fresh_score(reader, NOTE, SIDE.wordings[0], text, "mean") for (text,) in SIDE.spellings.values()]
    forked = _scores(reader)
    reader.read(OTHER_NOTE, SIDE.wordings, carry_on)
    restores = reader.holds(NOTE)
    differences = {"forked": _gap(forked, fresh), "restored": _gap(_scores(reader), forked) if restores else None}
    allowed = {"forked": FORK_TOLERANCE - FORK_TOLERANCE_SHARE * min(fresh), "restored": RESTORE_TOLERANCE}
    for state, gap in differences.items():
        if gap is not None and gap > allowed[state]:
            raise BadModelFile(f"The model failed its self-test: scores from a {state} state are off by {gap:.2f}.")
    if adapter:
        _try_adapter(reader, adapter)
    memory = (
        "hybrid" if model.is_hybrid else "recurrent" if model.is_recurrent else "window" if model.window else "full"
    )
    findings = {
        "architecture": model.architecture,
        "memory": memory,
        "system_role": reader.chat.has_system_role,
        "thinking_skipped": reader.chat.thinking_skipped,
        "forked_difference": differences["forked"],
        "restored_difference": differences["restored"],
        "answered_right": forked[0] > forked[1],
        "layers_offloaded": model.layers_offloaded,
        "seconds": round(time.perf_counter() - started, 2),
    }
    quants = {str(kind.value): kind.name.partition("_")[2] for kind in gguf.LlamaFileType}
    return ModelFacts(model.parameters, model.trained_context, quants.get(model.file_type, ""), findings)


def _try_adapter(reader: LlamaReader, adapter: Path) -> None:
    plain, adapted = _scores(reader), _scores(reader, adapter)
    if not np.isfinite(adapted).all() or adapted == plain:
        raise BadModelFile(f"The model failed its self-test: the adapter {adapter.name} gives no scores of its own.")


def _scores(reader: LlamaReader, adapter: Path | None = None) -> list[float]:
    reader.read(NOTE, SIDE.wordings, carry_on, keep=True)
    return list(reader.score([SIDE], adapter)[0][0].options.values())


def _gap(first: list[float], second: list[float]) -> float:
    return round(float(np.abs(np.subtract(first, second)).max()), 4)
