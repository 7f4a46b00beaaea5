"""The checklist is complete, adds up, and names tests that exist."""

import re
from collections import Counter

from tests.conftest import ROOT

# The requirements of levels 1 and 2 in OWASP ASVS 5.0.0, by section.
SECTIONS = """
    1.1: 1-2; 1.2: 1-9; 1.3: 1-11; 1.4: 1-3; 1.5: 1-2
    2.1: 1-3; 2.2: 1-3; 2.3: 1-4; 2.4: 1
    3.2: 1-2; 3.3: 1-4; 3.4: 1-6; 3.5: 1-5; 3.7: 1-2
    4.1: 1-3; 4.2: 1; 4.3: 1-2; 4.4: 1-4
    5.1: 1; 5.2: 1-3; 5.3: 1-2; 5.4: 1-3
    6.1: 1-3; 6.2: 1-12; 6.3: 1-4; 6.4: 1-4; 6.5: 1-5; 6.6: 1-3; 6.8: 1-4
    7.1: 1-3; 7.2: 1-4; 7.3: 1-2; 7.4: 1-5; 7.5: 1-2; 7.6: 1-2
    8.1: 1-2; 8.2: 1-3; 8.3: 1; 8.4: 1
    9.1: 1-3; 9.2: 1-4
    10.1: 1-2; 10.2: 1-2; 10.3: 1-4; 10.4: 1-11; 10.5: 1-5; 10.6: 1-2; 10.7: 1-3
    11.1: 1-2; 11.2: 1-3; 11.3: 1-3; 11.4: 1-4; 11.5: 1; 11.6: 1
    12.1: 1-3; 12.2: 1-2; 12.3: 1-4
    13.1: 1; 13.2: 1-5; 13.3: 1-2; 13.4: 1-5
    14.1: 1-2; 14.2: 1-4; 14.3: 1-3
    15.1: 1-3; 15.2: 1-3; 15.3: 1-7
    16.1: 1; 16.2: 1-5; 16.3: 1-4; 16.4: 1-3; 16.5: 1-3
    17.1: 1; 17.2: 1-4; 17.3: 1-2
"""
NUMBERS = [
    f"{section}.{number}"
    for section, last in re.findall(r"([\d.]+): (?:1-)?(\d+)", SECTIONS)
    for number in range(1, int(last) + 1)
]
PAGE = (ROOT / "docs" / "hospital-checklist.md").read_text()
ROWS = re.findall(r"^\| (\d+\.\d+\.\d+) \| (.+?) \| (.+?) \| (.+) \|$", PAGE, re.MULTILINE)
NAMED_TEST = re.compile(r"`([\w/.]+)::(\w+)`")


def test_each_requirement_has_one_row():
    assert len(NUMBERS) == 253
    assert [number for number, *_ in ROWS] == NUMBERS


def test_the_totals_are_those_of_the_rows():
    stated = re.findall(r"^\| \*\*(.+?)\*\* \| (\d+) \|", PAGE, re.MULTILINE)
    assert {state: int(count) for state, count in stated} == Counter(state for _, _, state, _ in ROWS)


def test_whatever_is_met_names_a_test():
    assert [number for number, _, state, why in ROWS if state == "met" and not NAMED_TEST.search(why)] == []


def test_each_named_test_exists():
    named = NAMED_TEST.findall(PAGE)
    assert len(named) == PAGE.count("::")
    files = {path: (ROOT / "tests" / path) for path, _ in named}
    sources = {path: file.read_text() for path, file in files.items() if file.is_file()}
    assert [f"{path}::{name}" for path, name in named if f"\ndef {name}(" not in sources.get(path, "")] == []
