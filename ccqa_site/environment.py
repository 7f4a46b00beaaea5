"""Reads settings from the environment, and stops at start-up on a value that cannot be meant."""

import os
from pathlib import Path
from zoneinfo import ZoneInfo

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    """NAME_FILE may name a file that holds the value, which keeps a secret out of the environment."""
    value, file = (os.environ.get(each, "").strip() for each in (name, f"{name}_FILE"))
    if not file:
        return value or default
    if value:
        raise ImproperlyConfigured(f"Both {name} and {name}_FILE are set. Unset one.")
    try:
        value = Path(file).read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{name}_FILE names {file}, which cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"{name}_FILE names {file}, which is not text.") from None
    if not value:
        raise ImproperlyConfigured(f"{name}_FILE names {file}, which is empty.")
    return value


def one_of(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise ImproperlyConfigured(f"{name} must be one of {', '.join((default, *others))}, not {value!r}.")
    return value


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


def share(name: str, default: float, *, ends_allowed: bool = False) -> float:
    value = text(name, str(default))
    try:
        if 0 < float(value) < 1 or (ends_allowed and float(value) in (0, 1)):
            return float(value)
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a share between 0 and 1, such as {default}, not {value!r}.")


def time_zone(name: str, default: str) -> str:
    value = text(name, default)
    try:
        return ZoneInfo(value).key
    except (KeyError, ValueError, OSError):
        raise ImproperlyConfigured(f"{name} must be a time zone, such as Europe/Helsinki, not {value!r}.") from None


def secret(name: str, file: Path) -> str:
    try:
        return text(name) or file.read_text().strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ImproperlyConfigured(f"{file} cannot be read: {error.strerror}.") from None
