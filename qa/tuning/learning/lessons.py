"""What is learnt from: a record's tokens, and its labelled questions as the engine puts them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qa.engine.chat import Chat
from qa.engine.requests import Choice, Tokens
from qa.engine.trie import build_trie


@dataclass(frozen=True)
class Exercise:
    label: int
    key: str
    choice: Choice
    truth: str


@dataclass(frozen=True)
class Lesson:
    """One version of one patient's record."""

    id: int
    patient: int
    record: Tokens
    exercises: tuple[Exercise, ...]
    # A patient who is no random sample may teach, but is never set aside to measure.
    picked: bool = False


@dataclass(frozen=True)
class Parting:
    """A place on the way to the true answer where the options' spellings part. A way of None ends the reply."""

    path: Tokens
    ways: tuple[int | None, ...]
    taken: int


def ways_to_truth(chat: Chat, exercise: Exercise) -> list[list[Parting]]:
    """For each spelling of the true answer. Any of them is right."""
    spellings = exercise.choice.spellings
    root = build_trie(chat.spell(text) for texts in spellings.values() for text in texts)
    found = []
    for reply in dict.fromkeys(map(chat.spell, spellings[exercise.truth])):
        node, partings = root, []
        for way in (*reply, None):
            if node.parts:
                ways = (*node.children, *([None] if node.ends else []))
                partings.append(Parting(node.path, ways, ways.index(way)))
            node = node if way is None else node.children[way]
        found.append(partings)
    return found


class Packing:
    """Continuations of one record side by side. Each token sees its own way back to the record, and no other."""

    def __init__(self, paths: Iterable[Tokens]) -> None:
        nodes = sorted({path[:length] for path in paths for length in range(1, len(path) + 1)})
        self.place = {node: index for index, node in enumerate(nodes)}
        self.tokens = [node[-1] for node in nodes]
        self.depths = [len(node) - 1 for node in nodes]
        self.sees: NDArray[np.bool_] = np.eye(len(nodes), dtype=np.bool_)
        for index, node in enumerate(nodes):
            if len(node) > 1:
                self.sees[index] |= self.sees[self.place[node[:-1]]]
