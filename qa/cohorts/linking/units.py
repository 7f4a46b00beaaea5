"""Units of measurement: their symbols, the names that questions and vocabularies give them, and conversions."""

import re

_PREFIXES = {"k": ("kilo", 1000), "": ("", 1), "c": ("centi", 0.01), "m": ("milli", 0.001)}
# By the base unit: its names, and the prefixes that are in use.
_METRIC = {
    "m": (("metre", "meter"), ("m", "c", "")),
    "g": (("gram",), ("m", "", "k")),
    "l": (("litre", "liter"), ("m", "")),
}
_SIZES = [{short + base: _PREFIXES[short][1] for short in used} for base, (_, used) in _METRIC.items()]
_NAMES = {"%": ("percent", "per cent"), "mmhg": ("mm[hg]", "millimeter mercury column")} | {
    short + base: tuple(_PREFIXES[short][0] + name for name in names)
    for base, (names, used) in _METRIC.items()
    for short in used
}
_SYMBOLS = {name + plural: sign for sign, names in _NAMES.items() for name in names for plural in ("", "s")}
SPELT_UNITS = "|".join(map(re.escape, sorted({*_NAMES, *_SYMBOLS}, key=lambda each: (-len(each), each))))

Limits = tuple[tuple[str, float], ...]


def symbol(unit: str) -> str:
    return _SYMBOLS.get(unit, unit)


def spellings_of(unit: str) -> list[str]:
    """In lower case. Micro has two signs, and UCUM writes it as u."""
    return list(dict.fromkeys([unit, unit.replace("μ", "u"), unit.replace("μ", "µ"), *_NAMES.get(unit, ())]))


def in_each_unit(limits: Limits, unit: str) -> dict[str, Limits]:
    """The same limits in every unit that they can be converted to."""
    sizes = next((each for each in _SIZES if unit in each), {unit: 1})
    return {
        other: tuple((sign, _plain(number * sizes[unit] / size)) for sign, number in limits)
        for other, size in sizes.items()
    }


def _plain(number: float) -> float:
    return int(rounded) if (rounded := round(float(number), 9)).is_integer() else rounded
