"""Reads the catalog's TOML files. A file may name another that it `extends`, and give only what differs."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any


class CatalogError(Exception):
    pass


def names_in(folder: str) -> list[str]:
    return sorted(path.stem for path in (Path(__file__).parent / folder).glob("*.toml"))


def load(folder: str, name: str, noun: str) -> dict[str, Any]:
    if name not in names_in(folder):
        raise CatalogError(f"There is no {noun} named {name!r}. Choose from {', '.join(names_in(folder))}.")
    data = tomllib.loads((Path(__file__).parent / folder / f"{name}.toml").read_text(encoding="utf-8"))
    return _merged(load(folder, data.pop("extends"), noun), data) if "extends" in data else data


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {k: _merged(base[k], v) for k, v in changes.items() if isinstance(v, dict) and k in base}
    return base | changes | nested
