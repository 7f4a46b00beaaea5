"""The lengths and the counts that stand in a text. What each is of is for the model, or the labels, to tell."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
_UNITS += "seventeen eighteen nineteen"
_WORDS = {word: number for number, word in enumerate(_UNITS.split())}
_WORDS |= {word: number for number, word in enumerate("nolla yksi kaksi kolme neljä viisi kuusi".split())}  # noqa: SIM905
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60}
_WHOLE = rf"(?:\d\d?|(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_UNITS.split()[1:10])}))?|{'|'.join(_WORDS)})"
_DECIMAL = r"(?:\d{1,3}(?:[.,]\d{1,2})?|(?<![\w.)])\.\d{1,2})"
# A scan puts a full stop where a line ended.
_LENGTH = re.compile(
    rf"(?<![\d,])(?<!\d\.)(?P<sides>{_DECIMAL}(?:\s?(?:[cm]m)?\.?\s?(?:[x×]|by)\.?\s?{_DECIMAL}){{0,2}})[.\s-]{{0,2}}"
    r"(?P<unit>[cm]m|centimet|millimet)(?![a-z]{0,1}[2²³3]|ol|hg)"
    rf"|\((?P<unit_first>[cm]m)\)\W{{0,3}}(?P<after>{_DECIMAL})(?!\d)",
    re.I,
)
_REPEATED = r"(?: ?\(\d\d?\))?"
_SHARE = re.compile(
    r"(?<![\w/])(?<!\d[.,])(?<!\bpage )(?<!\bsivu )(?<!\bp\.)"
    rf"(?P<part>{_WHOLE}){_REPEATED}\.?\s{{0,2}}(?:/|\(?(?:out\.? )?of(?: the)?)\.?\s{{0,2}}"
    rf"(?P<whole>{_WHOLE})(?![\w/]|[.,]\d)",
    re.I,
)
_COUNT = re.compile(rf"(?<![\w/#-])(?<!\d[.,])(?P<count>{_WHOLE})(?![\w/%]|[.,]\d|\s?(?:[cm]m|[x×%])(?![a-z]))", re.I)

NODES = re.compile(r"node|nodal|lymph\b|imusolmu|sentinel|\bS?LNs?\b|\by?pN|(?<=\d)N[0-3]", re.I)
# In characters. A scan ends a sentence wherever a line ended, so what a figure is of may stand in the one before.
BEFORE, AFTER = 130, 60


@dataclass(frozen=True)
class Quantity:
    """`value` is the longest side in whole millimetres, or a count. `of` is the whole that a count is part of."""

    span: tuple[int, int]
    value: int
    of: int | None = None

    def __str__(self) -> str:
        return str(self.value) if self.of is None else f"{self.value}/{self.of}"


def amounts(text: str, unit: str) -> list[Quantity]:
    """To the nearest whole number, but less than 1 % is none."""
    if unit == "mm":
        return lengths(text)
    found = []
    after = rf"\s?{re.escape(unit)}" if unit else r"(?![\d/])"
    for match in re.finditer(rf"(<\s?)?(?<![\d/])(?<!\d[.,])(\d{{1,9}}(?:[.,]\d{{1,6}})?){after}", text, re.I):
        number = Decimal(match[2].replace(",", "."))
        none = unit == "%" and (number < 1 or (number == 1 and match[1]))
        found.append(Quantity(match.span(), 0 if none else int(number.to_integral_value(ROUND_HALF_UP))))
    return found


def lengths(text: str) -> list[Quantity]:
    found = []
    for match in _LENGTH.finditer(text):
        last = match["unit"] or match["unit_first"]
        sides = re.findall(rf"({_DECIMAL})\s?([cm]m)?", match["sides"] or match["after"], re.I)
        millimetres = max(
            Decimal(side.replace(",", ".")) * (10 if (unit or last)[0] in "cC" else 1) for side, unit in sides
        )
        # Staging rounds to the nearest millimetre, but never down to nothing or to microinvasion.
        rounded = max(int(millimetres.to_integral_value(ROUND_HALF_UP)), (millimetres > 0) + (millimetres > 1))
        found.append(Quantity(match.span(), rounded))
    return found


def shares(text: str) -> list[Quantity]:
    """Such as "2/14" and "two of fourteen"."""
    found = (Quantity(each.span(), _whole(each["part"]), _whole(each["whole"])) for each in _SHARE.finditer(text))
    return [each for each in found if each.of and each.value <= each.of]


def node_shares(text: str) -> list[Quantity]:
    """Those near a word for lymph nodes, and so no page number or grading score far from one."""
    return [each for each in shares(text) if NODES.search(text, max(0, each.span[0] - BEFORE), each.span[1] + AFTER)]


def counts(text: str) -> list[Quantity]:
    return [Quantity(each.span(), _whole(each["count"])) for each in _COUNT.finditer(text)]


def _whole(text: str) -> int:
    return sum(
        int(word) if word.isdecimal() else (_WORDS | _TENS).get(word, 0) for word in re.split("[ -]", text.lower())
    )
