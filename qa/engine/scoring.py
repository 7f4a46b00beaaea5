"""Scores options as a token tree: small ones whole, in one decode, and of larger ones the branches that matter."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np

from qa.engine.branches import Results
from qa.engine.chat import Chat
from qa.engine.distribution import Distribution
from qa.engine.requests import Choice, Scores, Tokens
from qa.engine.trie import Node, build_trie

# Of the cells beside the record. The rest is for the options.
PROMPTS_SHARE = 0.6
# A tree of no more nodes than this costs less than a second decode would.
SMALL_TREE = 8
# Branches are left that together could add no more than this share to their option's chance.
SMALL_SHARE = 0.05
# So are those that stay this far under the options that were found, in log-probability: a thousandth.
FAR_UNDER = 7.0
# Of options that are too many to score, those are looked for that could come first: for so many rounds, and then
# only where the model is not just guessing.
ROUNDS, NODES_A_ROUND, LIKELY = 4, 4, 0.1


class Continuations(Protocol):
    def after(self, paths: Iterable[Tokens]) -> Results: ...


def run_searches(branches: Continuations, searches: Sequence["Search"]) -> None:
    """All of them advance in the same decodes. If that is interrupted, each can go on from where it was."""
    while True:
        listeners: dict[Tokens, list[tuple[Search, int, Node]]] = defaultdict(list)
        for search in searches:
            for wording, node in search.next_steps():
                listeners[search.suffixes[wording] + node.path].append((search, wording, node))
        if not listeners:
            return
        for path, following in branches.after(listeners):
            for search, wording, node in listeners[path]:
                search.observe(wording, node, following)


def in_groups(searches: Iterable["Search"], room: int) -> Iterator[list["Search"]]:
    """Whose prompts leave room for their options. More at once would have the prompts decoded again in each round."""
    group: list[Search] = []
    cells = 0
    for search in searches:
        own = sum(map(len, search.suffixes))
        if group and cells + own > room * PROMPTS_SHARE:
            yield group
            group, cells = [], 0
        group.append(search)
        cells += own
    yield group


class Search:
    def __init__(self, chat: Chat, choice: Choice, adapter: Path | None = None) -> None:
        self.suffixes = [chat.suffix(prompt) for prompt in choice.wordings]
        self.choice, self.adapter = choice, adapter
        self._mean = choice.scorer == "mean" and choice.certain is None
        self._forced = choice.scorer == "forced"
        self._ending = None if choice.ending == "any" else getattr(chat, f"ends_{choice.ending}")
        spelled = [(option, text) for option, texts in choice.spellings.items() for text in dict.fromkeys(texts)]
        self._options = [option for option, _ in spelled]
        # Of the options that are sure to have a score.
        self._spellings_of: dict[str, set[int]] = defaultdict(set)
        for index, option in enumerate(self._options):
            if choice.certain is None or option in choice.certain:
                self._spellings_of[option].add(index)
        self._root = build_trie(chat.spell(text) for _, text in spelled)
        self._expanded: set[Node] = set()
        self._awaited: dict[tuple[int, Node], None] = {}
        self._rounds = 0
        self._done = False
        # By wording: the log-probability of the step into a node, and of the reply ending at it.
        self._step: dict[Node, np.ndarray] = defaultdict(lambda: np.zeros(len(self.suffixes)))
        self._stop: dict[Node, np.ndarray] = defaultdict(lambda: np.zeros(len(self.suffixes)))

    def next_steps(self) -> list[tuple[int, Node]]:
        while not (self._awaited or self._done):
            nodes = self._first_nodes() if self._rounds == 0 else self._next_nodes()
            self._rounds += 1
            self._done = not nodes
            self._expanded.update(nodes)
            open_nodes = [node for node in nodes if (node.parts if self._forced else node.children or self._ending)]
            self._awaited = {(wording, node): None for node in open_nodes for wording in range(len(self.suffixes))}
        return list(self._awaited)

    def observe(self, wording: int, node: Node, following: Distribution) -> None:
        steps = following.of(list(node.children))
        if not node.ends or self._mean:
            stop = -np.inf
        else:
            stop = following.of_any(self._ending) if self._ending else math.log(max(1 - np.exp(steps).sum(), 1e-9))
        total = np.logaddexp.reduce([*steps, stop]) if self._forced else 0.0
        for child, logprob in zip(node.children.values(), steps, strict=True):
            self._step[child][wording] = logprob - total
        self._stop[node][wording] = stop - total
        del self._awaited[wording, node]

    def scores(self) -> list[Scores]:
        found, frontier = self._survey()
        # An option that is sure to have a score, and was left as far under the others, gets the most that it could.
        for option, nodes in self._ways_to_certain(frontier).items():
            found[option] = found[option] or [frontier[node] for node in nodes]
        combine = np.maximum if self._mean else np.logaddexp
        totals = {option: combine.reduce(found[option]) for option in self.choice.spellings if option in found}
        rest = np.logaddexp.reduce([*frontier.values()]) if frontier and self.choice.certain is not None else None
        # A branch of numbers that was left is taken to end as one.
        chances = np.exp([*totals.values(), *([] if rest is None else [rest])])
        mass = np.ones(len(self.suffixes)) if self._mean else chances.sum(axis=0)
        return [
            Scores(
                {option: float(total[wording]) for option, total in totals.items()},
                None if rest is None else float(rest[wording]),
                min(float(mass[wording]), 1.0),
            )
            for wording in range(len(self.suffixes))
        ]

    def _first_nodes(self) -> list[Node]:
        every = self._root.subtree()
        if self.choice.certain is None and (self._mean or self._forced or len(every) <= SMALL_TREE):
            return [node for node in every if node.children or not self._mean]
        # Such as the space before a number, which would only take a round of its own.
        return [node for node in every if 2 * len(node.below) > len(self._options)]

    def _next_nodes(self) -> list[Node]:
        found, frontier = self._survey()
        if not frontier:
            return []
        totals = {option: np.logaddexp.reduce(scores) for option, scores in found.items()}
        # Until something has been found, the open branches stand for it. The next round sees whether that held.
        floor = np.logaddexp.reduce([*totals.values()] or [*frontier.values()]) - FAR_UNDER
        nodes: list[Node] = []
        for option, ways in self._ways_to_certain(frontier).items():
            best = totals[option] if option in totals else np.maximum.reduce([frontier[node] for node in ways])
            ways.sort(key={node: (frontier[node] - best).max() for node in ways}.__getitem__)
            together = np.logaddexp.accumulate([frontier[node] for node in ways])
            matters = (together >= np.maximum(best + math.log(SMALL_SHARE), floor)).any(axis=1)
            for node in compress(ways, matters):
                nodes += node.subtree(towards=self._spellings_of[option])
        if self.choice.certain is not None:
            # With half the best chance in one wording, an option can come first in the mean of both.
            least = np.minimum(np.maximum.reduce([*totals.values(), floor]) - math.log(2), math.log(LIKELY))
            is_late = self._rounds > ROUNDS and (totals or self._spellings_of)
            nodes += _contenders(frontier, math.log(LIKELY) if is_late else least)
        return list(dict.fromkeys(nodes))

    def _ways_to_certain(self, frontier: Iterable[Node]) -> dict[str, list[Node]]:
        """For each option that is sure to have a score, the unexpanded nodes that lead to it."""
        ways = defaultdict(list)
        for node in frontier:
            for option in dict.fromkeys(self._options[index] for index in node.below):
                if option in self._spellings_of:
                    ways[option].append(node)
        return ways

    def _survey(self) -> tuple[dict[str, list[np.ndarray]], dict[Node, np.ndarray]]:
        """The score of each spelling reached so far, and the log-probability of each unexpanded node."""
        found: dict[str, list[np.ndarray]] = defaultdict(list)
        frontier: dict[Node, np.ndarray] = {}
        pending = [(self._root, np.zeros(len(self.suffixes)))]
        while pending:
            node, reach = pending.pop()
            if node not in self._expanded and not self._mean:
                frontier[node] = reach
                continue
            for option in {self._options[index] for index in node.ends}:
                found[option].append(reach / len(node.path) if self._mean else reach + self._stop[node])
            pending += [(child, reach + self._step[child]) for child in node.children.values()]
        return found, frontier


def _contenders(frontier: dict[Node, np.ndarray], least: np.ndarray | float) -> list[Node]:
    """The likeliest of the branches that pass `least` in either wording."""
    lead = {node: (reach - least).max() for node, reach in frontier.items()}
    first = sorted((node for node in lead if lead[node] > 0), key=lambda node: -lead[node])[:NODES_A_ROUND]
    return [below for node in first for below in _unbranched(node)]


def _unbranched(node: Node) -> list[Node]:
    """A node and its only children: with nothing to choose between, they can share its decode."""
    run = [node]
    while len(run[-1].children) == 1:
        run += run[-1].children.values()
    return run
