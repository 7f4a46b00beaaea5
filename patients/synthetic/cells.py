"""Lays dated entries out in the hospital export's 26 columns, with the export's flaws."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

COLUMNS = (
    *("maligni_patlaus", "maligni_pat_kertomus"),
    *("rintasyopa_patlaus", "rintasyopa_pat_kertomus", "rintasyopa_kert_muut"),
    *("kokopoistot_patlaus", "kokopoistot_pat_kertomus"),
    *("osapoistot_patlaus", "osapoistot_pat_kertomus"),
    *("mastektomiat_patlaus", "mastektomiat_pat_kertomus"),
    *("insitu_patlaus", "insitu_pat_kertomus", "insitu_kert_muut"),
    *("benigni_patlaus", "benigni_pat_kertomus", "benigni_kert_muut"),
    *("topografia_morfologia", "kuuri1", "kuuri2", "kuuri3"),
    *("reseptit_laakemaaraykset", "kemokur", "leikkaukset", "tmp", "sadehoidot"),
)


@dataclass(frozen=True)
class Item:
    """One dated entry; its columns decide its shape. Only a course has an `end`."""

    date: dt.date
    columns: tuple[str, ...]
    text: str
    codes: tuple[str, str] = ("", "")
    end: dt.date | None = None


def lay_out(items: Iterable[Item], rng: Random, tidy: bool = False) -> dict[str, str]:
    """`tidy` keeps parentheses balanced: on a newcomer's first page the flaw would look like a bug."""
    cells: dict[str, list[str]] = {column: [] for column in COLUMNS}
    for item in sorted(items, key=lambda item: item.date):
        # Shaped once, so that the copies of a report are identical.
        shaped = _shape(item, rng, tidy)
        for column in item.columns:
            cells[column].append(shaped)
    return {
        column: ("; " if column == "topografia_morfologia" else ", ").join(entries) for column, entries in cells.items()
    }


def _shape(item: Item, rng: Random, tidy: bool) -> str:
    column = item.columns[0]
    moment = f"{item.date} {rng.randint(8, 15):02}:{rng.randrange(0, 60, 5):02}:00"
    first, second = ("" if rng.random() < 0.12 else code for code in item.codes)
    coded = f"{first} {item.text}".lstrip()
    if item.end:
        # R writes a Latin-1 "ä" that it cannot decode as its byte.
        return f"{item.text.replace('ä', '<e4>')}({_unpadded(item.date)} – {_unpadded(item.end)})"
    if column == "topografia_morfologia":
        return f"{item.date} {item.text}"
    if column in ("kemokur", "reseptit_laakemaaraykset"):
        return f"({coded}: {item.date})"
    if column in ("leikkaukset", "tmp", "sadehoidot"):
        parts = (coded, second, moment if rng.random() < 0.8 else str(item.date))
        return f"({', '.join(part for part in parts if part)})"
    opening = rng.choices((f"{item.date}:", f"{moment}:", moment), (5, 4, 1))[0]
    return f"({opening} {item.text if tidy else _unbalanced(item.text, rng)})"


def _unbalanced(text: str, rng: Random) -> str:
    """Now and then a writer forgets to close a parenthesis."""
    return text.replace(").", ".", 1) if rng.random() < 0.15 else text


def _unpadded(date: dt.date) -> str:
    return f"{date.year}-{date.month}-{date.day}"
