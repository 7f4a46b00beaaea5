"""Greedy replies. They mostly copy the record, so its next words are tried in the same decode, and kept if right."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from qa.engine.branches import Branches
from qa.engine.chat import Chat
from qa.engine.requests import Prompt, Reply, Tokens

# By how many of the reply's last tokens stand in the source, how many are tried. Eight cost about as much as two alone.
GUESSES = {8: 15, 4: 7, 2: 3}
# A reply that has said the same so many times running, in so many tokens or more, would go on to its limit.
ROUNDS, LOOP_TOKENS = 3, 24


def write_reply(chat: Chat, branches: Branches, prompt: Prompt, max_tokens: int, stop: str, record: Tokens) -> Reply:
    """With no `record`, nothing is guessed. The reply is the same either way."""
    tokens: Tokens = ()
    logprobs: list[float] = []
    text, finished = "", False
    for token, logprob in islice(_likeliest(branches, chat.suffix(prompt), record, max_tokens), max_tokens):
        logprobs.append(logprob)
        if not (finished := bool(chat.ends_turn.members[token])):
            tokens += (token,)
            text = chat.decode(tokens).replace("\0", "").lstrip()
            if finished := bool(stop and stop in text):
                text = text.partition(stop)[0]
        if finished or _is_looping(tokens):
            break
    return Reply(text.strip(), tuple(logprobs), finished)


def _is_looping(tokens: Tokens) -> bool:
    periods = range(LOOP_TOKENS // ROUNDS, len(tokens) // ROUNDS + 1)
    return any(tokens[-ROUNDS * period :] == tokens[-period:] * ROUNDS for period in periods)


def _likeliest(branches: Branches, suffix: Tokens, record: Tokens, most: int) -> Iterator[tuple[int, float]]:
    source, path = np.array(record + suffix if record else ()), suffix
    while True:
        guess = _guess(source, path[len(suffix) :])[: len(suffix) + most - 1 - len(path)]
        after = {}
        for tried, following in branches.after(path + guess[:count] for count in range(len(guess) + 1)):
            token = following.likeliest()
            after[tried] = token, float(following.of([token])[0])
        while path in after:
            yield after[path]
            path += (after[path][0],)


def _guess(source: NDArray[np.int64], reply: Tokens) -> Tokens:
    """What follows the last place in which the source has the reply's end."""
    for length, count in GUESSES.items():
        if length <= min(len(reply), len(source)):
            windows = np.lib.stride_tricks.sliding_window_view(source, length)
            for start in np.flatnonzero((windows == reply[-length:]).all(axis=1))[-1:] + length:
                return tuple(source[start : start + count].tolist())
    return ()
