"""Messages that are made in English, and translated as they are shown. A fixed text is its own code."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

_CODE, _PARAMETERS = "$code", "$parameters"


class Message(str):
    """The English text, which remembers its template and what was put in it. Any edit gives a plain string."""

    code: str
    parameters: dict[str, str | int | float]

    def __new__(cls, code: str, /, **parameters: object) -> Self:
        kept = {name: each if isinstance(each, int | float) else str(each) for name, each in parameters.items()}
        message = super().__new__(cls, code.format_map(kept))
        message.code, message.parameters = code, kept
        return message

    def __str__(self) -> str:
        # So that `str(error)` gives the message that the error was raised with.
        return self

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        return partial(type(self), self.code, **self.parameters), ()


def joined(*texts: object, separator: str = " ") -> str:
    """Of those that are not empty. Each is translated on its own."""
    parts = {f"part{n}": text for n, text in enumerate(filter(None, map(str, texts)), 1)}
    if len(parts) < 2:
        return parts.get("part1", "")
    return Message(separator.join(f"{{{name}}}" for name in parts), **parts)


def edited(text: str, edit: Callable[[str], str]) -> str:
    """Of a message, edits what was put in it."""
    if not isinstance(text, Message):
        return edit(text)
    parameters = {name: edited(each, edit) if isinstance(each, str) else each for name, each in text.parameters.items()}
    return Message(text.code, **parameters)


def packed(value: Any) -> Any:
    """A JSON value with each message in it as its code and parameters. `json` alone would write the English."""
    if isinstance(value, Message):
        return {_CODE: value.code, _PARAMETERS: packed(value.parameters)}
    if isinstance(value, dict):
        return {key: packed(each) for key, each in value.items()}
    return [packed(each) for each in value] if isinstance(value, list | tuple) else value


def unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return [unpacked(each) for each in value] if isinstance(value, list) else value
    found = {key: unpacked(each) for key, each in value.items()}
    return Message(found[_CODE], **found[_PARAMETERS]) if found.keys() == {_CODE, _PARAMETERS} else found
