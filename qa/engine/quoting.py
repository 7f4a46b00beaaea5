"""Lets the model write its evidence only along the passages on offer, so that it cannot invent one."""

from collections.abc import Sequence

import numpy as np

from qa.engine.branches import Branches
from qa.engine.chat import Chat
from qa.engine.requests import Pick, Prompt
from qa.engine.trie import Node, build_trie

BEAM = 3
# A branch this much less likely than the best passage so far is not followed.
WORTH_FOLLOWING = 0.3
# Passages that still agree after this many tokens say the same thing; the first one stands for them.
DISTINCT_TOKENS = 96


def pick_passage(
    chat: Chat, branches: Branches, prompt: Prompt, passages: Sequence[str], nothing: str | None
) -> list[Pick]:
    """Passages by probability, best first. `nothing` is what the model writes to choose none of them, if it may."""
    suffix = chat.suffix(prompt)
    lead = " " if prompt.stem.endswith(":") else ""
    root = build_trie(chat.text(lead + text)[:DISTINCT_TOKENS] for text in [*passages, *filter(None, [nothing])])
    settled: dict[int, float] = {}
    forks: dict[Node, float] = {}

    def follow(node: Node, probability: float) -> None:
        while len(node.children) == 1 and not node.ends:
            (node,) = node.children.values()
        if node.children:
            forks[node] = probability
        else:
            settled[node.ends[0]] = probability

    follow(root, 1.0)
    while True:
        floor = WORTH_FOLLOWING * max(settled.values(), default=0.0)
        likeliest = sorted(forks, key=lambda node: -forks[node])[:BEAM]
        beam = {suffix + node.path: node for node in likeliest if forks[node] > floor}
        if not beam:
            break
        for path, following in branches.after(beam):
            node = beam[path]
            weights = np.exp(following.of(list(node.children)))
            # One passage can be the start of another: whatever does not go on with the longer ends it.
            stop = max(1.0 - weights.sum(), 0.0) if node.ends else 0.0
            scale = forks.pop(node) / (weights.sum() + stop)
            if node.ends:
                settled[node.ends[0]] = stop * scale
            for child, weight in zip(node.children.values(), weights, strict=True):
                follow(child, weight * scale)
    ranked = sorted(settled.items(), key=lambda item: -item[1])
    return [Pick(index if index < len(passages) else None, float(p)) for index, p in ranked]
