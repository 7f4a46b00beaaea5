"""Scores options as a token tree: small sets whole, in one decode, and large ones best first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from qa.engine.branches import Results
from qa.engine.chat import Chat
from qa.engine.distribution import Distribution
from qa.engine.requests import Choice, Scores, Tokens
from qa.engine.trie import Node, build_trie

# Best-first search stops once the unexplored probability is this small a share of what was found.
UNEXPLORED_SHARE = 0.02
ROUNDS = 10
NODES_A_ROUND = 6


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


class Search:
    def __init__(self, chat: Chat, choice: Choice, adapter: Path | None = None) -> None:
        self.suffixes = [chat.suffix(prompt) for prompt in choice.wordings]
        self.choice, self.adapter = choice, adapter
        self._mean = choice.scorer == "mean" and choice.certain is None
        self._forced = choice.scorer == "forced"
        self._ending = None if choice.ending == "any" else getattr(chat, f"ends_{choice.ending}")
        spelled = [(option, text) for option, texts in choice.spellings.items() for text in dict.fromkeys(texts)]
        self._options = [option for option, _ in spelled]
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
            nodes = self._certain_nodes(self._root) if self._rounds == 0 else self._likeliest_nodes()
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
        combine = np.maximum if self._mean else np.logaddexp
        totals = {option: combine.reduce(found[option]) for option in self.choice.spellings if option in found}
        rest = np.logaddexp.reduce(list(frontier.values())) if frontier else None
        mass = np.ones(len(self.suffixes)) if self._mean else self._mass(self._root)
        return [
            Scores(
                {option: float(total[wording]) for option, total in totals.items()},
                None if rest is None else float(rest[wording]),
                min(float(mass[wording]), 1.0),
            )
            for wording in range(len(self.suffixes))
        ]

    def _mass(self, node: Node) -> np.ndarray:
        """The chance that a reply which has come to this node ends as an option. An unexpanded one is taken to."""
        if node not in self._expanded:
            return np.ones(len(self.suffixes))
        onward = (np.exp(self._step[child]) * self._mass(child) for child in node.children.values())
        return sum(onward, np.exp(self._stop[node]) * bool(node.ends))

    def _certain_nodes(self, node: Node) -> list[Node]:
        certain = self.choice.certain
        if node.path and certain is not None and not any(self._options[i] in certain for i in node.below):
            return []
        if self._mean and not node.children:
            return []
        return [node, *(below for child in node.children.values() for below in self._certain_nodes(child))]

    def _likeliest_nodes(self) -> list[Node]:
        found, frontier = self._survey()
        if not frontier:
            return []
        weight = dict(frontier)
        if found:
            known = np.logaddexp.reduce([score for scores in found.values() for score in scores])
            rest = np.logaddexp.reduce(list(frontier.values()))
            if self._rounds > ROUNDS or (rest - known).max() < math.log(UNEXPLORED_SHARE):
                return []
            weight = {node: reach - np.logaddexp(known, rest) for node, reach in frontier.items()}
        best = sorted(weight, key=lambda node: -weight[node].max())[:NODES_A_ROUND]
        return [below for node in best for below in _unbranched(node)]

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


def _unbranched(node: Node) -> list[Node]:
    """A node and its only children: with nothing to choose between, they can share its decode."""
    run = [node]
    while len(run[-1].children) == 1:
        run += run[-1].children.values()
    return run
