"""The few places where underlining or highlighting changes what a text says."""

import re

from patients.importers.documents.markup.tree import UNDERLINED

# Typed where the keyboard lacks the sign.
_SIGNS = {">": "≥", "<": "≤", "+": "±"}
_NUMBER = re.compile(r"\s*[.,]?\d")
_LONGEST_CHOICE = 40


def emphasised(text: str, emphasis: str, before: str, after: str) -> str:
    core = text.strip()
    if emphasis == UNDERLINED and core in _SIGNS and _NUMBER.match(after):
        return text.replace(core, _SIGNS[core])
    # Of `present / absent`, the one that is marked is the answer. An address is underlined as a link.
    beside_stroke = before.rstrip(" ").endswith("/") or after.lstrip(" ").startswith("/")
    if beside_stroke and 0 < len(core) <= _LONGEST_CHOICE and not re.search(r"[\n@]|\w\.\w|://", core):
        return text.replace(core, f"[{emphasis}: {core}]")
    return text
