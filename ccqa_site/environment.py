"""Reads settings from the environment, and stops at start-up on a value that cannot be meant."""

import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def items(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in text(name, default).split(",") if item.strip()]


def path(name: str, default: Path) -> Path:
    return Path(text(name, str(default))).expanduser().resolve()


def flag(name: str, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("1", "true", "yes", "0", "false", "no"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in ("1", "true", "yes")


def integer(name: str, default: int, minimum: int = 0) -> int:
    value = text(name, str(default))
    if not value.removeprefix("-").isdecimal() or int(value) < minimum:
        raise ImproperlyConfigured(f"{name} must be a whole number, {minimum} or more, not {value!r}.")
    return int(value)


def share(name: str, default: float) -> float:
    value = text(name, str(default))
    try:
        if 0 < float(value) < 1:
            return float(value)
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a share between 0 and 1, such as {default}, not {value!r}.")


def secret(name: str, file: Path) -> str:
    try:
        return text(name) or file.read_text().strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ImproperlyConfigured(f"{file} cannot be read: {error.strerror}.") from None
