import datetime as dt
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.rows import Kind
from patients.importers.tables.export_cells import split_cell

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def split(cell):
    return [
        (" ".join(str(part) for part in (entry.date, entry.time) if part is not None), entry.text)
        for entry in split_cell(cell, "tmp", Kind.NOTE)
    ]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (
            "(2021-03-04: nodes (0/3), clear), (2021-04-12 09:15:00: two), (2021-05-01 8:05 three)",
            [
                ("2021-03-04", "nodes (0/3), clear"),
                ("2021-04-12 09:15:00", "two"),
                ("2021-05-01 08:05:00", "three"),
            ],
        ),
        (
            "(2021-03-04: size (12 mm), (2021-04-12: 1) skin)",
            [("2021-03-04", "size (12 mm"), ("2021-04-12", "1) skin")],
        ),
        (
            "(2021-03-04: (0/3), (2020-01-01) and (2019-02-02: old), 2018-03-03: older)",
            [("2021-03-04", "(0/3), (2020-01-01) and (2019-02-02: old), 2018-03-03: older")],
        ),
        (
            "(2021-03-04 a (x), (2021-03-05 b), (2021-03-06 c)",
            [("2021-03-04", "a (x"), ("2021-03-05", "b"), ("2021-03-06", "c")],
        ),
        ("(2021-03-04: a, (2021-03-05: b), ", [("2021-03-04", "a"), ("2021-03-05", "b")]),
        ("2021-03-04: a), (2021-03-05: b", [("2021-03-04", "a"), ("2021-03-05", "b")]),
        ("preface, (2021-03-04: a), (no date)", [("", "preface"), ("2021-03-04", "a"), ("", "no date")]),
        ("(2021-02-30: a), (NA: b)", [("", "2021-02-30: a"), ("", "NA: b")]),
        ("(2021-03-04: 12:30 arrived)", [("2021-03-04", "12:30 arrived")]),
        (
            "2021-03-04 T04 rinta M85 karsinooma; in situ; 2021-04-12 iho 1); NA T08 imusolmuke",
            [
                ("2021-03-04", "T04 rinta M85 karsinooma; in situ"),
                ("2021-04-12", "iho 1)"),
                ("", "NA T08 imusolmuke"),
            ],
        ),
        (
            "A (iv), B: 3 sykli<e4>(2021-5-3 – 2021-6-14), C: 1 sykli(2021-7-1 – NA); D: 2 cycles(NA – NA)",
            [
                ("2021-05-03", "A (iv), B: 3 sykliä(2021-5-3 – 2021-6-14)"),
                ("2021-07-01", "C: 1 sykli(2021-7-1 – NA)"),
                ("", "D: 2 cycles(NA – NA)"),
            ],
        ),
        (
            "(L01CD02 doketakseli: 2021-05-03), (parasetamoli: NA), (N02 oksikodoni 2021-05-04)",
            [
                ("2021-05-03", "L01CD02 doketakseli"),
                ("", "parasetamoli: NA"),
                ("2021-05-04", "N02 oksikodoni"),
            ],
        ),
        (
            "(HAB40 resektio (vasen, ZXA10, 2021-04-12 09:15:00), (a) poisto, , 2021-05-01), (koe)",
            [
                ("2021-04-12 09:15:00", "HAB40 resektio (vasen, ZXA10"),
                ("2021-05-01", "a) poisto"),
                ("", "koe"),
            ],
        ),
        ("(2021-03-04: a), (L01 b: 2021-05-03)", [("2021-03-04", "a"), ("2021-05-03", "L01 b")]),
        ("(A) Skin, (B) node (taken 2020-01-01)", [("", "(A) Skin, (B) node (taken 2020-01-01)")]),
        ("Biopsy (2020-01-01), then surgery", [("", "Biopsy (2020-01-01), then surgery")]),
        ("", []),
    ],
)
def test_shapes(cell, expected):
    assert split(cell) == expected


def sequences(*fragments):
    return st.lists(st.sampled_from(fragments), max_size=12).map("".join)


# Every report opens and closes with a word, and never has `, (` before a date with a colon or time:
# that is the export's own separator.
reports = sequences(
    "ä", "pT1b", " x", "(a", "b)", " (0/3), c", ", d", "; e", ": f", "\ng", " 2020-01-02", " (2020-01-02) h"
).flatmap(lambda middle: st.sampled_from([f"Näyte{middle} z{end}" for end in ("", ".", ")", " (1/2)")]))
moments = st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2030, 1, 1)).map(lambda m: m.replace(microsecond=0))


@quick
@given(st.lists(st.tuples(moments, st.sampled_from(["%F:", "%F %T:", "%F %T"]), reports), max_size=4))
def test_a_report_comes_back_exactly_wherever_it_stands(entries):
    stamped = [(moment.strftime(form), text) for moment, form, text in entries]
    cell = ", ".join(f"({stamp} {text})" for stamp, text in stamped)
    assert split(cell) == [(stamp.removesuffix(":"), text) for stamp, text in stamped]


@quick
@given(st.lists(st.tuples(moments, sequences("a", " (b)", ", c", " 5 mg"), st.sampled_from(["", " (", ")"]))))
def test_a_procedure_comes_back_exactly_wherever_it_stands(entries):
    stamped = [(str(moment), f"HA1{middle}{stray}x") for moment, middle, stray in entries]
    assert split(", ".join(f"({text}, {stamp})" for stamp, text in stamped)) == stamped


@settings(quick, max_examples=500)
@given(sequences(*"(),;: \n–xä7", "), (", "(2021-03-04: ", "2021-03-04", " 09:15:00", "2021-13-40", "NA", "3 sykliä("))
def test_any_cell_loses_only_wrapping_separators_and_timestamps(cell):
    entries = split(cell)
    position, removed = 0, Counter(cell)
    for _, text in entries:
        position = cell.index(text, position) + len(text)
        removed -= Counter(text)
    for stamp, _ in entries:
        removed -= Counter(stamp)
    assert set(removed) <= set("(),;: \n")
    assert max(removed["("], removed[")"]) <= len(entries)


@pytest.mark.parametrize(
    "unit", ["(", ")", " ", "), (", ", ", "(2021-03-04 a", "; ", "sykli(", "<e4>", "\u0315\u0300", "(a: NA"]
)
def test_repetitive_cells_take_linear_time(unit):
    started = time.process_time()
    split("(x)" + unit * (100_000 // len(unit)) + "x")
    assert time.process_time() - started < 2
