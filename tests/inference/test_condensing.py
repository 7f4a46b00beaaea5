import datetime as dt
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.rows import LabResult
from patients.records.text import Record, RecordEntry
from qa.catalog.recipes import recipe
from qa.inference.condensing import condensed
from qa.inference.condensing.copies import sentences_of
from qa.inference.context import Context
from qa.inference.evidence import named_passages
from qa.inference.parts import Room, in_order
from tests.scripted import ScriptedReader

FIRST = "Invasive ductal carcinoma of the left breast was found by screening in 2019."
REST = (
    "She had a mastectomy with a sentinel node biopsy, and recovered without complications. "
    "There were no metastases in the liver, the lungs or the bones at staging. Radiotherapy followed."
)
HISTORY = f"{FIRST} {REST}"
DRUGS = [f"Drug {number} is taken each morning, as prescribed." for number in range(16)]


def record(*texts, kind="note"):
    day = dt.date(2021, 3, 1)
    return Record(tuple(RecordEntry(n, day + dt.timedelta(n), None, kind, (), text) for n, text in enumerate(texts)))


def last(*texts, **options):
    return re.split(r"\[2021-[^\]]*\]\n", condensed(record(*texts, **options)))[-1]


PROSE = " ".join(f"In month {number} she felt well, and the scan showed nothing new." for number in range(11))
PLAN = "Plan: continue as before, with blood tests every third week and a scan in three months."
BENIGN = HISTORY.replace("Invasive ductal carcinoma", "A fibroadenoma").replace("She had a", "She refused a")


@pytest.mark.parametrize(
    ("texts", "read"),
    [
        ([HISTORY, f"{HISTORY} Now a cough."], "[Same text as in the previous entry] Now a cough."),
        ([HISTORY, "Phoned.", HISTORY.replace(". ", ".  ")], "[Same text as on 2021-03-01]"),
        (
            [f"History: {HISTORY}\n{PLAN}\nNow: pain.", f"Well.\nHistory: {HISTORY}\n{PLAN}\nNow: none."],
            "Well.\n[History, Plan: as in the previous entry]\nNow: none.",
        ),
        (
            [f"{FIRST} {PROSE} On tamoxifen.", f"{FIRST} {PROSE} Tamoxifen was stopped."],
            f"{FIRST} [Next 11 sentences as in the previous entry] Tamoxifen was stopped.",
        ),
        (
            [f"Findings: {HISTORY}\nFindings: {BENIGN}", f"Findings: {HISTORY}"],
            f"Findings: {FIRST} [Next 3 sentences as in the previous entry]",
        ),
        (
            [
                f"History: {HISTORY}\nLiver metastases: none.\nNow: pain.",
                f"History: {HISTORY}\nLiver metastases: none.",
            ],
            f"History: {FIRST} [Next 4 sentences as in the previous entry]",
        ),
    ],
    ids=["a whole note", "an earlier one", "sections", "long prose", "a label that stands twice", "a denied finding"],
)
def test_copied_text_is_read_once(texts, read):
    assert last(*texts) == read


def test_no_marker_names_a_day_that_has_several_entries():
    entries = record(HISTORY, BENIGN, "Phoned.", HISTORY).entries
    assert condensed(Record((entries[0], replace(entries[1], date=entries[0].date), *entries[2:]))).endswith(HISTORY)


@pytest.mark.parametrize(
    "texts",
    [
        [HISTORY, HISTORY.replace("no metastases", "metastases")],
        ["Medications:\n" + "\n".join(DRUGS), "Medications:\n" + "\n".join(DRUGS[:-1])],
        ["Medications:\n" + "\n".join(DRUGS), "Medications:\n" + "\n".join([DRUGS[0], *DRUGS[2:]])],
        ["No change. Continue.", "No change. Continue."],
    ],
    ids=["a word differs", "the last drug has left the list", "another has", "short"],
)
def test_what_differs_or_is_short_is_read_whole(texts):
    assert last(*texts) == texts[-1]


def test_what_was_dropped_and_comes_back_is_read_again():
    on, off = f"History: {HISTORY}\nNow: on letrozole.", f"History: {HISTORY}\nNow: on a break."
    assert last(on, off, on).endswith("\nNow: on letrozole.")


@pytest.mark.parametrize("kind", ["pathology", "imaging"])
def test_a_report_in_anothers_words_is_read_whole(kind):
    assert last(HISTORY, HISTORY, kind=kind) == HISTORY


def test_the_studys_recipe_reads_every_word():
    twice = record(HISTORY, HISTORY)
    counts = {
        name: Context(twice, recipe(name), ScriptedReader()).reading_of(twice).record.count(FIRST)
        for name in ("study", "listed", "opened", "stem")
    }
    assert counts == {"study": 2, "listed": 1, "opened": 1, "stem": 1}


def test_each_part_of_a_long_record_is_filled_and_holds_what_its_markers_name():
    reader, long = ScriptedReader(), record(*(f"History: {HISTORY}\nVisit: number {n}." for n in range(60)))
    reader.limit = 700
    parts = Room(Context(long, recipe("stem"), reader), []).split(in_order(long))
    assert [part.reading.record.count(REST) for part in parts] == [1, 1, 1]
    assert [each for part in parts for each in part.passages] == in_order(long)


SENTENCES = [f"Finding {n} was {'not ' * (n % 2)}seen in the scan of that day, by two radiologists." for n in range(9)]
SECTIONS = st.lists(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5).map(" ".join), min_size=1, max_size=3)


@st.composite
def copied_forward(draw):
    """Each note takes some of an earlier one's sections, or their starts, and adds its own."""
    notes = []
    for number in range(draw(st.integers(1, 6))):
        sections = [each for each in draw(st.sampled_from(notes or [[]])) if draw(st.integers(0, 4))]
        sections = [each if draw(st.integers(0, 3)) else each[: each.rindex("Finding")] + "Other." for each in sections]
        label = draw(st.sampled_from(["", "Part {}: "]))
        new = [label.format(f"{number}{place}") + each for place, each in enumerate(draw(SECTIONS))]
        notes.append([each for each in draw(st.permutations(sections + new)) if "Finding" in each] or new)
    return ["\n\n".join(note) for note in notes]


def expanded(text, earlier):
    """What a careful reader would take each marker for."""
    words = []
    for number, piece in enumerate(re.split(r"\[([^\]]*)\]", text)):
        if number % 2 == 0:
            words += [each.words for each in sentences_of(piece)]
            continue
        what, _, where = piece.partition(" as ")
        source = sentences_of(earlier[-1 if "previous" in where else int(where[-2:]) - 1])
        if what.startswith("Next"):
            start = [each.words for each in source].index(words[-1]) + 1
            source = source[start : start + (1 if what == "Next sentence" else int(what.split()[1]))]
        elif what != "Same text":
            opened = [next(each for each in source[place::-1] if each.opens_section) for place in range(len(source))]
            source = [each for each, by in zip(source, opened, strict=True) if by.label in what[:-1].split(", ")]
        words += [each.words for each in source]
    return words


@settings(derandomize=True, max_examples=150, deadline=None)
@given(copied_forward())
def test_each_note_can_be_told_again_from_its_markers_and_a_new_one_changes_no_earlier(notes):
    for count in range(1, len(notes) + 1):
        assert expanded(last(*notes[:count]), notes[: count - 1]) == [s.words for s in sentences_of(notes[count - 1])]
        assert condensed(record(*notes)).startswith(condensed(record(*notes[:count])))


def sample(day, *results, text=None):
    text = text or "\n".join(each.line for each in results)
    return RecordEntry(day, dt.date(2021, 3, day), None, "laboratory", (), text, results=results)


def test_results_are_rows_and_a_range_is_given_when_it_changes():
    hb = LabResult("Hb", "132", "g/L", "117-155")
    entries = (
        sample(1, hb),
        sample(
            1,
            LabResult("K", "5.9", "", "3.3-4.9", "high"),
            text="K: 5.9 (high; reference 3.3-4.9)\nHaemolysed",
        ),
        sample(2, LabResult("Hb", "98", "g/L", "117-155", "low"), LabResult("K", "4.0", "mmol/L", "3.5-5.0")),
        RecordEntry(9, dt.date(2021, 3, 3), None, "note", (), "Transfused."),
        sample(4, hb, text="Hb: 132 g/L; interpretation: N; reference: 117-155"),
        sample(5, LabResult("Hb", "8.2", "mmol/L", "117-155")),
    )
    assert condensed(Record(entries, dt.date(1960, 1, 2))) == (
        "Date of birth: 1960-01-02\n\n"
        "[2021-03-01 | Laboratory] Hb: 132 g/L (reference 117-155) | K: 5.9 (high; reference 3.3-4.9); Haemolysed\n"
        "[2021-03-02 | Laboratory] Hb: 98 g/L (low) | K: 4.0 mmol/L (reference 3.5-5.0)\n\n"
        "[2021-03-03 | Note]\nTransfused.\n\n"
        "[2021-03-04 | Laboratory] Hb: 132 g/L; interpretation: N\n"
        "[2021-03-05 | Laboratory] Hb: 8.2 mmol/L (reference 117-155)"
    )


def test_a_panels_remark_stays_with_its_sample():
    hb, k, na = LabResult("Hb", "132"), LabResult("K", "4.0"), LabResult("Na", "140")
    panels = sample(1, hb, k, text="Hb: 132\nK: 4.0\nClotted"), sample(1, na)
    assert condensed(Record(panels)).splitlines() == [
        "[2021-03-01 | Laboratory] Hb: 132 | K: 4.0 | Clotted",
        "[2021-03-01 | Laboratory] Na: 140",
    ]


def test_a_row_that_the_model_copies_leads_to_each_results_own_entry():
    names = ("Haemoglobin", "Leukocytes", "Platelets", "Creatinine")
    entries = [replace(sample(1, LabResult(name, f"{n}1", "U")), document_id=n) for n, name in enumerate(names, 1)]
    reader, results = ScriptedReader(), Record(tuple(entries))
    reader.copies = condensed(results)
    named = named_passages(Context(results, recipe("stem"), reader), "Blood counts?", "en")
    assert [each.entry.document_id for each in named] == [1, 2, 3, 4]
