"""Finds where pasted criteria turn from inclusions to exclusions, and the lines that are no criteria."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

_NUMBERED = r"[#*_\s]*+(?:(?:[A-Z]\.)?\d+(?:\.\d+)*[.)]?\s++|[A-Z][.)]\s++)?"
_KIND = (
    r"(?:(?P<exclusion>exclusions?|non-?inclusion|ineligibility|poissulku\w*)|inclusions?|sisäänotto\w*|mukaanotto\w*)"
)
_GROUP = r"(?:cohort|part|arm|phase|group|stage|step) \w{1,4}"
_HEADING = re.compile(
    rf"{_NUMBERED}(?:(?P<group>{_GROUP})\W{{1,3}})?"
    r"(?:(?:key|main|major|principal|additional|other|general|specific|study|patient|subject|participant)\s++){0,2}"
    rf"(?:criteria (?:for|of) )?(?:{_KIND}(?:\s++criteri(?:a|on))?|eligibility(?: criteria)?)"
    r"(?:(?:(?<=criteria)\s*+[-–,]\s*+|(?<=criteria)\s++(?=for )|\s*+(?=\())(?P<of>[^:.]{1,80}?))?"
    r"[*_\s]*+(?::[*_\s]*+(?P<rest>.*))?",
    re.I,
)
_RUN_IN_HEADING = re.compile(r"(?<=[.;])[^\S\n]++(?=(?:key )?(?:in|ex)clusion criteria ?:)", re.I)
_PAGE = re.compile(r"[^.;]{0,80}\bpage \d+ (?:of|/) \d+\b.{0,80}|.{0,80}  page \d+ (?:of|/) \d+\s*", re.I)
_OF_EVERYONE = re.compile(r"\b(?:all|any|none|following)\b", re.I)
# Such as "Patients must meet all of the following criteria:". It opens the whole list.
_LEAD_IN = re.compile(
    r"\b(?:(?:in)?eligible|included|excluded|following criteria|(?:all|any|none) of the following\W*$)", re.I
)
_EXCLUDES = re.compile(r"\b(?:(?<!not )(?<!not be )excluded|ineligible|none|(?:can)?not(?! (?:be )?excluded))\b", re.I)
_INCLUDES = re.compile(r"\b(?:eligible|included|excluded|all)\b", re.I)
# With these it says something of its own, or may ask for only one of the inclusions.
_SAYS_MORE = re.compile(rf"\b(?:unless|except|two|{_GROUP})\b", re.I)
_SAYS_MORE_OF_INCLUSIONS = re.compile(r"\b(?:adequate|laboratory|one|either|any)\b", re.I)
_TURNS = re.compile(r"[^\W\d].*\b(?:excluded|ineligible|not (?:be )?(?:eligible|included|enrolled))\b", re.I)
_GROUP_ALONE = re.compile(rf"(?:for )?{_GROUP}(?: \w+)?(?: only)?", re.I)


@dataclass
class Section:
    exclusion: bool
    lines: list[str] = field(default_factory=list)
    # Whom its heading limits it to, such as "for Part A".
    only: str = ""


def sections_of(text: str) -> tuple[list[Section], list[str]]:
    """With the lines that are passed over."""
    lines = _RUN_IN_HEADING.sub("\n", text).splitlines()
    # "Inclusion" may be the last word of a wrapped line.
    is_wrapped = (
        before.strip() and line.strip().islower() and ":" not in line for before, line in pairwise(["", *lines])
    )
    headings = [None if wrapped else _HEADING.fullmatch(line) for line, wrapped in zip(lines, is_wrapped, strict=True)]
    has_exclusions = any(each and each["exclusion"] for each in headings)
    sections, passed_over = [Section(False)], list[str]()
    for line, heading in zip(lines, headings, strict=True):
        if heading:
            exclusion, only = bool(heading["exclusion"]), (heading["group"] or heading["of"] or "").strip("() ")
            only = "" if _OF_EVERYONE.search(only) and not _says_more(only, exclusion) else only
            sections.append(Section(exclusion, [heading["rest"] or ""], only))
        elif _PAGE.fullmatch(line):
            passed_over.append(line)
        elif not has_exclusions and "following" in line and _TURNS.match(line) and opens_the_list(line.strip(), True):
            sections.append(Section(True))
            passed_over.append(line)
        else:
            sections[-1].lines.append(f"{line.rstrip()}:" if _GROUP_ALONE.fullmatch(line.strip()) else line)
    return sections, passed_over


def opens_the_list(line: str, exclusion: bool) -> bool:
    """Not if it speaks of the other kind, as "Patients are not eligible if:" does among the inclusions."""
    if not (line.endswith(":") and _LEAD_IN.search(line)) or _says_more(line, exclusion):
        return False
    if exclusion:
        return bool(_EXCLUDES.search(line) or not _INCLUDES.search(line))
    return not _EXCLUDES.search(line)


def _says_more(line: str, exclusion: bool) -> bool:
    return bool(_SAYS_MORE.search(line) or (not exclusion and _SAYS_MORE_OF_INCLUSIONS.search(line)))
