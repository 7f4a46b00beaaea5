"""The slow and obvious way to score: a new context, and one pass over everything."""

import numpy as np

from qa.engine.bindings import BATCH_TOKENS, Context, Slot


def carry_on(*_):
    pass


def fresh_logprobs(reader, tokens, last, flash_attention=False):
    """The distributions after each of the last `last` tokens."""
    context = Context(reader.model, len(tokens) + BATCH_TOKENS, 1, flash_attention)
    rows = []
    for start in range(0, len(tokens), BATCH_TOKENS):
        batch = list(enumerate(tokens))[start : start + BATCH_TOKENS]
        slots = [Slot(token, at, (0,), at >= len(tokens) - last) for at, token in batch]
        context.decode(slots)
        rows += [context.logprobs(index) for index, slot in enumerate(slots) if slot.wanted]
    context.close()
    return rows


def fresh_score(reader, reading, prompt, spelling, scorer="sum", ending="word", **settings):
    chat = reader.chat
    option = chat.text(spelling)
    rows = fresh_logprobs(reader, chat.prefix(reading) + chat.suffix(prompt) + option, len(option) + 1, **settings)
    total = sum(float(row[token]) for row, token in zip(rows, option, strict=False))
    if scorer == "mean":
        return total / len(option)
    return total + float(np.log(np.exp(rows[-1][chat.ends_word if ending == "word" else chat.ends_turn]).sum()))
