"""Columns that keep a message's code and parameters. Whatever else they are given, they store as it is.

To migrations they are Django's own fields: the column is the same, and SQLite would copy a whole table to alter it.
"""

import json
from typing import Any

from django.db import models

from ccqa_core.messages import Message, packed, unpacked

# ASCII's record separator, which starts a text that is stored as JSON.
_MARK = "\x1e"


class MessageField(models.TextField):
    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        # A text that starts with the mark is wrapped too, or what a person types could pass for a code.
        if isinstance(text, Message) or (text and text.startswith(_MARK)):
            return _MARK + json.dumps(packed(text), ensure_ascii=False)
        return text

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        return value and self.in_english(value)

    def in_english(self, stored: str) -> str:
        try:
            text = unpacked(json.loads(stored[1:])) if stored.startswith(_MARK) else stored
        except (ValueError, LookupError, TypeError):
            return stored
        return text if isinstance(text, str) else stored

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.TextField", args, options


class MessagesJSONField(models.JSONField):
    """A message may be any value in it, at any depth, but not a key."""

    def get_prep_value(self, value: Any) -> Any:
        return packed(super().get_prep_value(value))

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return unpacked(super().from_db_value(value, expression, connection))

    def in_english(self, stored: str) -> str:
        value = json.loads(stored)
        return stored if (english := unpacked(value)) == value else json.dumps(english)

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.JSONField", args, options
