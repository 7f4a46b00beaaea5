"""Reads a pattern as `re` does, and spells it for `regex`, which has a time limit but means other things by some signs.

To `regex`, the ² of cm² is no part of a word, a loose accent is, and `{e}` allows a misspelling.
"""

import re
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

# `regex` writes out what must be repeated, which takes time and memory before its limit applies.
MAX_WRITTEN_OUT = 100_000

_UNICODE = {"WORD": r"\p{L}\p{N}_", "SPACE": r"\s\x1c-\x1f", "DIGIT": r"\d"}
_ASCII = {"WORD": "a-zA-Z0-9_", "SPACE": r"\x20\t-\r", "DIGIT": "0-9"}
# These are many times quicker, and mean the same in a text that has no `UNUSUAL` character.
_OWN = {"WORD": r"\w", "SPACE": r"\s", "DIGIT": r"\d"}
UNUSUAL = re.compile(r"[^\x00-\x1b\x20-\xb1\xb4-\xb8\xbf-\u024f\u0391-\u03c9\u2010-\u2027\u2190-\u22ff]")
_ANCHORS = {"AT_BEGINNING": "^", "AT_END": "$", "AT_BEGINNING_STRING": r"\A", "AT_END_STRING": r"\Z"}
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_FLAGS = {"i": re.I, "m": re.M, "s": re.S}
_SLOT = "\ue000"

Tree = Iterable[tuple[Any, Any]]


def check(pattern: str) -> None:
    _parser.parse(pattern)


def respelt(pattern: str, for_unusual: bool) -> str:
    tree = _parser.parse(pattern)
    speller = _Speller({number: name for name, number in tree.state.groupdict.items()})
    # Without -f, version 1 would take ß for ss.
    return f"(?V1)(?-f){speller.sequence(tree, _UNICODE if for_unusual else _OWN, 1)}"


def has_plain_slots(template: str) -> bool:
    """Whether a choice of several numbers in place of `{}` matches wherever one of them would. In `(?!{})` it won't."""

    def count(tree: Tree) -> int:
        found = 0
        for code, value in tree:
            if code.name == "BRANCH":
                found += sum(map(count, value[1]))
            elif code.name in ("SUBPATTERN", "ASSERT"):
                found += count(value[-1])
            else:
                found += code.name == "LITERAL" and value == ord(_SLOT)
        return found

    try:
        return count(_parser.parse(template.replace("{}", _SLOT))) == template.count("{}")
    except re.error:
        return False


class _Speller:
    def __init__(self, names: dict[int, str]) -> None:
        self._names, self._size = names, 0

    def sequence(self, tree: Tree, classes: dict[str, str], times: int) -> str:
        return "".join(self._item(code.name, value, classes, times) for code, value in tree)

    def _item(self, kind: str, value: Any, classes: dict[str, str], times: int) -> str:
        self._size += times
        if self._size > MAX_WRITTEN_OUT:
            raise OverflowError("it repeats too much")

        def inner(tree: Tree | None) -> str:
            return self.sequence(tree or (), classes, times)

        match kind:
            case "LITERAL" | "RANGE" | "CATEGORY" | "NEGATE":
                return _member(kind, value, classes)
            case "NOT_LITERAL":
                return f"[^{_character(value)}]"
            case "IN":
                return f"[{inner(value)}]"
            case "ANY":
                return "."
            case "AT":
                return _ANCHORS.get(value.name) or _boundary(classes, value.name == "AT_BOUNDARY")
            case "BRANCH":
                return f"(?:{'|'.join(map(inner, value[1]))})"
            case "SUBPATTERN":
                number, on, off, tree = value
                classes = _ASCII if on & re.A else _UNICODE if on & re.U else classes
                return f"({self._opening(number, on, off)}{inner(tree)})"
            case "ASSERT" | "ASSERT_NOT":
                return f"(?{'<' * (value[0] < 0)}{'=' if kind == 'ASSERT' else '!'}{inner(value[1])})"
            case "ATOMIC_GROUP":
                return f"(?>{inner(value)})"
            case "GROUPREF":
                return rf"\g<{value}>"
            case "GROUPREF_EXISTS":
                return f"(?({value[0]}){inner(value[1])}|{inner(value[2])})"
            case "FAILURE":
                return "(?!)"
        least, most, tree = value
        repeated = self.sequence(tree, classes, times * (least + 1))
        return f"(?:{repeated}){{{least},{'' if most == _parser.MAXREPEAT else most}}}{_REPEATS[kind]}"

    def _opening(self, number: int | None, on: int, off: int) -> str:
        if number:
            return f"?P<{self._names[number]}>" if number in self._names else ""
        added, removed = ("".join(name for name, flag in _FLAGS.items() if flag & flags) for flags in (on, off))
        return f"?{added}{'-' * bool(removed)}{removed}:"


def _member(kind: str, value: Any, classes: dict[str, str]) -> str:
    if kind == "CATEGORY":
        return f"[{'^' * ('_NOT_' in value.name)}{classes[value.name.rpartition('_')[2]]}]"
    return "^" if kind == "NEGATE" else "-".join(map(_character, value if kind == "RANGE" else [value]))


def _character(code: int) -> str:
    return chr(code) if chr(code).isalnum() else rf"\U{code:08x}"


def _boundary(classes: dict[str, str], wanted: bool) -> str:
    if classes is _OWN:
        return r"\b" if wanted else r"\B"
    letter = f"[{classes['WORD']}]"
    after_letter, after_other = "!=" if wanted else "=!"
    return f"(?:(?<={letter})(?{after_letter}{letter})|(?<!{letter})(?{after_other}{letter}))"
