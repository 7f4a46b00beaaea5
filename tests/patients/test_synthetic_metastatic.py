import hashlib
import io
import json
import re
from itertools import pairwise

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.reading import read_file
from patients.importers.rows import Kind
from patients.synthetic import LANGUAGES
from patients.synthetic.metastatic import demo_rows, generate, records_csv, truth_jsonl
from patients.synthetic.metastatic.pathways import PATHWAYS
from patients.synthetic.metastatic.wording import drugs, english, finnish
from qa.catalog.vocabulary import vocabulary

seeds = st.integers(-10, 10**6)
quick = settings(max_examples=6, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def patients():
    return generate(70)


def files_of(patients):
    return records_csv(row for each in patients for row in each.rows), truth_jsonl(patients)


def terms_in(text):
    """With the drugs of each regimen."""
    return {name for match in vocabulary().matches(text) for name in (match.term.name, *match.term.parts)}


def spellings(iso):
    """A pattern for each way to write that day, month or year."""
    if len(iso) == 4:
        return iso
    year, month, *day = map(int, iso.split("-"))
    named = f"{english.MONTHS[month - 1][:3]}[a-z]*|{finnish.MONTHS[month - 1]}ssa"
    if day:
        return rf"(?i){iso}|\b0?{day[0]}(\.0?{month}\.| ({named}) ){year}"
    return rf"(?i)\b(0?{month}/|({named}) ){year}"


def written(folder, *flags):
    out = io.StringIO()
    call_command("generate_patients", folder, "--json", *flags, stdout=out)
    return json.loads(out.getvalue())


@quick
@given(seeds)
def test_a_seed_always_gives_the_same_patients_whatever_the_count(seed):
    assert files_of(generate(3, seed)[:2]) == files_of(generate(2, seed)) != files_of(generate(2, seed + 1))


@quick
@given(seeds, st.sampled_from(LANGUAGES))
def test_a_history_is_long_and_in_order(seed, language):
    for patient in generate(7, seed, language):
        days = [row.date for row in patient.rows]
        assert days == sorted(days) and 40 <= len(days) <= 80
        assert 5 <= (days[-1] - days[0]).days / 365.25 <= 10
        for event in patient.events:
            assert all(day <= days[-1].isoformat() for day in (event.start, event.end) if day)
            if event.start and event.end:
                assert event.start[: len(event.end)] <= event.end
        lines = patient.story.lines
        assert 2 <= len(lines) <= 4
        for line, following in pairwise(lines):
            assert line.stopped_for
            assert line.course.start.date < line.scans[-1].date < line.course.end.date < following.course.start.date


@quick
@given(seeds, st.integers(1, 300))
def test_padding_adds_notes_and_changes_nothing_else(seed, notes):
    for plain, padded in zip(generate(2, seed), generate(2, seed, notes=notes), strict=True):
        assert sum(bool(row.text) for row in padded.rows) == max(notes, sum(bool(row.text) for row in plain.rows))
        assert set(plain.rows) <= set(padded.rows) and len(set(padded.rows)) == len(padded.rows)
        assert padded.rows[-1] == plain.rows[-1]
        assert truth_jsonl([padded]) == truth_jsonl([plain])


def test_names_are_the_vocabularys(patients):
    tables = {"treatment": ("drugs", "procedures"), "result": ("results",), "toxicity": ("toxicities",)}
    known = {kind: {term.name for term in vocabulary().terms if term.table in own} for kind, own in tables.items()}
    known["disease"] = {"diagnosis", *(term.name for term in vocabulary().of_group("status"))}
    known["disease"] |= {f"{term.name} metastasis" for term in vocabulary().of_group("site")}
    assert set(drugs.NAMES) <= known["treatment"]
    for event in (event for patient in patients for event in patient.events):
        assert event.name in known[event.kind] or (event.kind == "toxicity" and event.name.startswith("allergy: "))
        assert event.status in (("given", "planned", "refused") if event.kind == "treatment" else ("present",))
        assert (event.value is not None) == (event.kind == "result")


def test_every_event_and_its_dates_are_stated(patients):
    for patient in patients:
        entries = [(row.date, row.text or f"{row.analyte}: {row.value}") for row in patient.rows]
        for event in patient.events:
            assert event.quotes
            assert all(any(day == own and words in text for own, text in entries) for day, words in event.quotes)
            for iso in filter(None, (event.start, event.end)):
                assert any(str(day) == iso or re.search(spellings(iso), words) for day, words in event.quotes), event


def test_the_words_of_a_drug_name_that_drug(patients):
    for patient in patients:
        for event in patient.events:
            if event.name in drugs.NAMES:
                assert any(event.name in terms_in(words) for _, words in event.quotes), event.quotes


def test_current_therapy_is_what_the_last_note_continues_or_holds(patients):
    for patient in patients:
        plan = patient.rows[-1].text.splitlines()[-1]
        given_drugs = [event for event in patient.events if event.status == "given" and event.name in drugs.NAMES]
        going_on = {event.name for event in given_drugs if not event.end and (event.quotes[-1][1] in plan)}
        assert going_on <= set(patient.current_therapy) <= terms_in(plan)
        assert all(any(e.name == name and not e.end for e in given_drugs) for name in patient.current_therapy)


def test_a_relatives_treatment_is_in_the_text_only(patients):
    theirs = {"nivolumab", "imatinib", "rituximab", "methotrexate", "bicalutamide", "erlotinib"}
    assert any(re.search("nivolumab|R-CHOP", row.text) for patient in patients for row in patient.rows)
    assert not theirs & {event.name for patient in patients for event in patient.events}


def test_a_set_has_every_hard_case(patients):
    assert {(each.cancer, each.language) for each in patients} == {(c, own) for c in PATHWAYS for own in LANGUAGES}
    for patient in patients:
        assert {"given", "planned", "refused"} <= {event.status for event in patient.events}
        assert any(line.hold for line in patient.story.lines)
        assert sum(bool(row.analyte) for row in patient.rows) >= 8
    starts = [event.start for each in patients for event in each.events if event.status == "given"]
    assert {len(start or "") for start in starts} == {0, 4, 7, 10}
    stories = [each.story for each in patients]
    assert {line.stopped_for for story in stories for line in story.lines} == {"progression", "toxicity", None}
    assert any(story.next_line for story in stories)
    assert any(story.lines[-1].held_on(story.last_day) for story in stories)
    assert any(len({event.value for event in each.events if event.name == "PR"}) == 2 for each in patients)


def test_both_languages_have_the_same_phrases(patients):
    assert english.PHRASES.keys() == finnish.PHRASES.keys()
    assert not any(re.search(r"[\[\]{}|]|None", row.text) for patient in patients for row in patient.rows)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_demos_history_is_read_by_the_importer(language):
    rows = demo_rows(language)
    read = list(read_file("records.csv", records_csv(rows).encode()))
    assert len(read) == len(rows) and all(row.synthetic for row in read)
    entries = [entry for row in read for entry in row.entries]
    assert [entry.date for entry in entries] == [row.date for row in rows]
    assert [entry.results[0].value for entry in entries if entry.results] == [row.value for row in rows if row.value]
    assert {Kind.PATHOLOGY, Kind.IMAGING, Kind.OPERATION, Kind.RADIOTHERAPY} <= {entry.kind for entry in entries}
    assert any("BRCA2" in entry.text and "c.5946delT" in entry.text for entry in entries)


def test_the_command_writes_records_and_truth(tmp_path):
    said = written(tmp_path, "--metastatic", "--count", 2, "--seed", 3, "--notes", 90)
    assert said == {"patients": 2, "records": str(tmp_path / "records.csv"), "truth": str(tmp_path / "truth.jsonl")}
    records, truth = ((tmp_path / name).read_text(encoding="utf-8") for name in ("records.csv", "truth.jsonl"))
    assert (records, truth) == files_of(generate(2, 3, notes=90))
    line = json.loads(truth.splitlines()[0])
    assert list(line) == ["patient_id", "events", "current_therapy", "metastatic"]
    diagnosis = next(event for event in line["events"] if event["name"] == "diagnosis")
    assert list(diagnosis) == ["kind", "name", "status", "start", "end"]
    with pytest.raises(CommandError, match="already there"):
        written(tmp_path, "--metastatic")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--notes", 300), "needs --metastatic"),
        (("--metastatic", "--notes", 0), "--notes takes 1 to"),
        (("--metastatic", "--notes", 10**6), "--notes takes 1 to"),
        (("--metastatic", "--count", 10**4), "--count takes 1 to 5,000"),
    ],
)
def test_the_command_refuses_sizes_that_it_cannot_write(tmp_path, flags, message):
    with pytest.raises(CommandError, match=message):
        written(tmp_path, *flags)
    assert not list(tmp_path.iterdir())


def test_without_the_flag_the_command_writes_what_it_always_has(tmp_path):
    assert list(written(tmp_path, "--count", 48)) == ["patients", "records", "labels"]
    both = (tmp_path / "records.csv").read_bytes() + (tmp_path / "labels.csv").read_bytes()
    assert hashlib.sha256(both).hexdigest() == "a4835994c30be58fe725048de5c130db8ed48459f396ceabddb0915025242647"
