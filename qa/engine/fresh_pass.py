"""The slow and obvious way to score, to check the fast one against: a new context, and one pass over everything."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qa.engine.bindings.context import Context, Slot
from qa.engine.reader import LlamaReader
from qa.engine.requests import Ending, Prompt, Reading, Scorer, Tokens


def fresh_logprobs(reader: LlamaReader, tokens: Tokens, last: int) -> list[NDArray[np.float32]]:
    """The distributions after each of the last `last` tokens."""
    plan, rows = reader.cache.settings_for(len(tokens)), []
    if plan.attention == "blas":  # llama.cpp's own is the measure of ours
        plan = replace(plan, attention="flash" if plan.cache_type == "q8_0" else "plain")
    slots = [Slot(token, at, (0,), at >= len(tokens) - last) for at, token in enumerate(tokens)]
    with closing(Context(reader.model, len(tokens) + plan.batch, plan)) as context:
        for start in range(0, len(slots), plan.batch):
            batch = slots[start : start + plan.batch]
            context.decode(batch)
            wanted = [index for index, slot in enumerate(batch) if slot.wanted]
            rows += [each.whole() for each in context.distributions(wanted)]
    return rows


def fresh_score(
    reader: LlamaReader, reading: Reading, prompt: Prompt, text: str, scorer: Scorer = "sum", ending: Ending = "word"
) -> float:
    chat = reader.chat
    option = chat.text(text)
    rows = fresh_logprobs(reader, chat.prefix(reading) + chat.suffix(prompt) + option, len(option) + 1)
    total = sum(float(row[token]) for row, token in zip(rows, option, strict=False))
    if scorer == "mean":
        return total / len(option)
    return total + float(np.logaddexp.reduce(rows[-1][getattr(chat, f"ends_{ending}").tokens].astype(np.float64)))
