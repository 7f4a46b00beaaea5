"""A value with the units and signs that its number format shows. It keeps the digits that the format rounds away."""

import operator
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"([^"]*)"?|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[([^\]]*)\]|[_*].|((?i:general|e[-+]0+)|.)', re.DOTALL)
_CONDITION = re.compile(r"(<=|>=|<>|<|>|=)\s*(-?(?:\d*+\.)?\d++)")
_TESTS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "<": operator.lt, ">": operator.gt, "=": operator.eq}
_DIGITS = "0#?"
# Commas after the digits count in thousands.
_NUMBER = re.compile(r"(\.?[0#?G](?:.*[0#?G])?)(,*)")
# Excel keeps 15 digits, so a longer identifier has lost its end. The notation has it refused.
_INEXACT = 10**15
# Excel's own limit.
_LONGEST = 255


class _Section(NamedTuple):
    """`pattern` has a `"` in the place of each of the `literals`, and a `G` for `General` or an exponent."""

    pattern: str
    literals: tuple[str, ...]
    condition: tuple[str, float] | None

    def filled(self, pattern: str) -> str:
        literals = iter(self.literals)
        return re.sub('"', lambda _: next(literals), pattern)


def shown_text(text: str, number_format: str) -> str:
    sections = _sections(number_format)
    if len(sections) < 4 and "@" not in sections[-1].pattern:
        return text
    section = sections[-1]
    return text.join(section.filled(section.pattern.replace("@", "\0")).split("\0"))


def shown_number(value: float, number_format: str) -> str:
    sections = [each for each in _sections(number_format)[:3] if "@" not in each.pattern] or _sections("General")
    if not any(each.pattern for each in sections):
        return ""
    section, signed = _choose(sections, value)
    pattern, words = section.pattern, "".join(section.literals).strip()
    if "/" in pattern:
        return _fraction(value, section)
    if not (found := _NUMBER.search(pattern)) or (value == 0 and words == "-" and "0" not in pattern):
        return section.filled(re.sub(r'[^"%.,]', "", pattern)).strip() or _plain(value)
    # Spaces, and the brackets or minus of a negative number, only dress it. It is then written plainly.
    if not words or (value < 0 and words in ("-", "()")) or abs(value) >= _INEXACT:
        if "%" in pattern:
            return f"{value * 100:.12g}%"
        return _plain(value).zfill(len(pattern) if set(pattern) == {"0"} and value == int(value) else 0)

    size = Decimal(f"{abs(value):.15g}") * 100 ** pattern.count("%") / 1000 ** len(found[2])
    text = section.filled(pattern[: found.start()] + _digits(size, found[1]) + pattern[found.end() :]).strip()
    # A colour may be all that tells a negative number from a positive one.
    return f"-{text}" if value < 0 and (signed or section.literals == sections[0].literals) else text


def _plain(value: float) -> str:
    return f"{value:.15g}" if value != int(value) or abs(value) >= _INEXACT else str(int(value))


def _choose(sections: list[_Section], value: float) -> tuple[_Section, bool]:
    """With whether Excel puts a minus before it, which the section for negative numbers must write for itself."""
    usual = {2: [(">=", 0)], 3: [(">", 0), ("<", 0)]}.get(len(sections), [])
    for index, section in enumerate(sections):
        test = section.condition or (usual[index] if index < len(usual) else None)
        if test is None or _TESTS[test[0]](value, test[1]):
            return section, not (test == ("<", 0) or (index == 1 and not sections[0].condition and test is None))
    return _sections("General")[0], True


def _digits(size: Decimal, pattern: str) -> str:
    whole, _, decimals = f"{size.normalize():f}".partition(".")
    if "G" in pattern:
        return f"{whole}.{decimals}".rstrip(".") + '"' * pattern.count('"')
    before, _, after = pattern.replace(",", "").partition(".")
    # From the right, so that an identifier's hyphens fall where they are shown.
    rest, text = whole.zfill(before.count("0")), ""
    for sign in reversed(before):
        text, rest = (rest[-1:] + text, rest[:-1]) if sign in _DIGITS else (sign + text, rest)
    return rest + text + f".{decimals.ljust(after.count('0'), '0')}".rstrip(".") + '"' * after.count('"')


def _fraction(value: float, section: _Section) -> str:
    """Such as `3/12` nodes. One that is not exact is given as a decimal number."""
    top, _, bottom = section.pattern.partition("/")
    fixed, places = re.match(r"[1-9]\d*", bottom), re.match(r"[0-9#?]*", bottom)
    below = (
        int(fixed[0])
        if fixed
        else Fraction(value).limit_denominator(10 ** len(places[0] if places else "")).denominator
    )
    above = abs(value) * below
    mixed = re.search(r'[0#?]"+[0#?]', top) is not None
    whole, over = divmod(round(above), below) if mixed else (0, round(above))
    text = f"{whole or ''} {over}/{below}".strip() if over or not mixed else str(whole)
    text = "-" * (value < 0) + text if abs(above - round(above)) < 1e-9 else _plain(value)
    first, last = len(top) - len(top.lstrip('"')), len(section.literals) - bottom.count('"')
    return ("".join(section.literals[:first]) + text + "".join(section.literals[last:])).strip()


@lru_cache(maxsize=512)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section("", (), None)]
    for found in _TOKEN.finditer(number_format[:_LONGEST] or "General"):
        quoted, escaped, currency, bracketed, sign = found.groups()
        pattern, literals, condition = sections[-1]
        if sign == ";":
            sections.append(_Section("", (), None))
            continue
        if bracketed and (test := _CONDITION.fullmatch(bracketed)):
            condition = test[1], float(test[2])
        elif sign and len(sign) > 1:
            pattern += "G"
        elif sign and (
            sign in _DIGITS + ".,%@"
            or (sign == "/" and pattern[-1:] in ("?", "#"))
            or (sign.isdigit() and "/" in pattern)
        ):
            pattern += sign
        elif literal := quoted or escaped or currency or sign:
            pattern, literals = pattern + '"', (*literals, literal)
        sections[-1] = _Section(pattern, literals, condition)
    return sections
