from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from qa.engine.requests import Tokens


@dataclass(eq=False)
class Node:
    """`ends` are the indices of the sequences that end here, `below` of all that reach here."""

    path: Tokens = ()
    children: dict[int, "Node"] = field(default_factory=dict)
    ends: list[int] = field(default_factory=list)
    below: list[int] = field(default_factory=list)

    @property
    def parts(self) -> bool:
        """Whether there is more than one way on, an ending included."""
        return len(self.children) + bool(self.ends) > 1

    def subtree(self, towards: Set[int] | None = None) -> list["Node"]:
        """Parents first. With `towards`, only the nodes on the way of those sequences."""
        nodes = [self]
        for node in nodes:
            nodes += [each for each in node.children.values() if towards is None or not towards.isdisjoint(each.below)]
        return nodes


def build_trie(sequences: Iterable[Tokens]) -> Node:
    root = Node()
    for index, tokens in enumerate(sequences):
        node = root
        node.below.append(index)
        for token in tokens:
            if token not in node.children:
                node.children[token] = Node((*node.path, token))
            node = node.children[token]
            node.below.append(index)
        node.ends.append(index)
    return root


def shared_length(first: Tokens, second: Tokens) -> int:
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))
