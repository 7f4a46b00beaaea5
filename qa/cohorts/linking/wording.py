"""The spellings under which a term is looked up."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

WORD = re.compile(r"[^\W_]+(?:['.][^\W_]+)*")
LINKING_WORDS = frozenset({"of", "the", "to", "in", "and"})

_SIGNS = str.maketrans(
    dict.fromkeys("‘’`´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("‐‑‒–—−", "-") | {"≥": ">=", "≤": "<="}
)
_BRITISH = {"haem": "hem", "aemi": "emi", "oesoph": "esoph", "oestr": "estr", "oedem": "edem", "tumour": "tumor",
            "rhoea": "rhea", "paed": "ped", "anaes": "anes", "viour": "vior", "vaccination": "vaccine"}  # fmt: skip


def normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).lower()
    return " ".join("".join(c for c in text if c.isspace() or unicodedata.category(c)[0] != "C").split())


def singular(text: str) -> str:
    if len(text) < 4 or text.endswith(("ss", "us", "sis", "tis", "'s", "betes")):
        return text
    return text[:-3] + "y" if text.endswith("ies") else text.removesuffix("s")


def american(text: str) -> str:
    return re.sub("|".join(_BRITISH), lambda found: _BRITISH[found[0]], text)


def stems(text: str) -> list[str]:
    words = WORD.findall(american(text.lower()))
    return [singular(word.removesuffix("'s")) for word in words if word not in LINKING_WORDS]


def spellings(term: str) -> list[str]:
    """The term first, then what it may stand for."""
    forms = [term, singular(term), american(term), singular(american(term))]
    forms += [form.replace("-", " ") for form in forms]
    forms += [name for form in forms for name in _aliases().get(form, [])]
    if site := re.fullmatch(r"(.+) cancer", singular(term)):
        forms += [f"malignant {kind} of {site[1]}" for kind in ("tumor", "neoplasm")]
    return list(dict.fromkeys(forms))


@cache
def _aliases() -> dict[str, list[str]]:
    return tomllib.loads((Path(__file__).parent / "aliases.toml").read_text(encoding="utf-8"))
