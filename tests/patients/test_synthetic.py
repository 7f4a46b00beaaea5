import csv
import hashlib
import io
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from patients.synthetic import export_csv, generate, labels_csv
from patients.synthetic.cases import HARD_CASES
from patients.synthetic.cells import COLUMNS
from patients.synthetic.wording import english, finnish

FREE_QUESTIONS = Path(__file__).parents[2] / "benchmarks" / "questions" / "synthetic.jsonl"
YES_NO = "Yes|No|Unknown"
PERCENT = r"100|[1-9]?\d|Unknown"
OPTIONS = {
    "CQ1": r"20[012]\d|None",
    "CQ2": "Yes|No",
    "CQ3": "Left|Right|Bilateral",
    "CQ4": "DCIS|Invasive",
    "CQ5": "Ductal|Lobular|Other|Unknown",
    "CQ7": "Grade [123]|Unknown",
    "CQ8": "(yp)?T(x|is|0|1mi|1a|1b|1c|2|3|4)",
    "CQ9": r"\d+|Unknown",
    "CQ10": "(yp)?N(X|0|0itc|1|1mi|1a|2a|3a)",
    "CQ11": r"\d+/\d+|Unknown",
    "CQ16": "Positive|Negative|Unknown",
    **dict.fromkeys(("CQ13", "CQ14", "CQ15"), PERCENT),
    **dict.fromkeys(("CQ6", "CQ12", "CQ17", "CQ18", "CQ19", "CQ20", "CQ21"), YES_NO),
}


@pytest.fixture(scope="module")
def patients():
    return [patient for seed in range(15) for patient in generate(48, seed)]


def of_case(patients, case):
    return [patient for patient in patients if patient.case == case]


def text(patient):
    return "\n".join(patient.cells.values())


def says(patient, pattern):
    return bool(re.search(pattern, text(patient), re.IGNORECASE))


def dates(cell):
    return [tuple(map(int, parts)) for parts in re.findall(r"(\d{4})-(\d\d?)-(\d\d?)", cell)]


def distinct_entries(patient):
    entries = (re.split(r"(?<=\)), (?=\()|; (?=\d{4}-)", cell) for cell in patient.cells.values() if cell)
    return {entry for cell in entries for entry in cell}


def known(patient, *keys):
    return all(patient.truth[key] not in (None, "Unknown") for key in keys)


def test_a_patient_depends_only_on_seed_position_and_language():
    assert generate(5, seed=3) == generate(30, seed=3)[:5]
    assert generate(1, language="en") == generate(1)
    assert generate(1, seed=1)[0].cells != generate(1, seed=2)[0].cells


def test_identifiers_differ_between_seeds_and_languages():
    sets = [generate(3, seed, language) for seed in (0, 1) for language in ("en", "fi")]
    assert len({patient.identifier for patients in sets for patient in patients}) == 12
    assert sets[0][0].identifier == "SYN-0-EN-001"
    assert {patient.language for patient in sets[1]} == {"fi"}


@pytest.mark.parametrize("arguments", [{"count": -1}, {"count": 1, "language": "sv"}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError):
        generate(**arguments)


def test_the_first_patient_is_short_plain_and_english(patients):
    for patient in patients[::48]:
        assert (patient.language, patient.case, patient.truth["CQ4"]) == ("en", "ordinary", "Invasive")
        assert 1200 < sum(map(len, distinct_entries(patient))) < 1900


def test_each_hard_case_occurs_in_both_languages_among_the_first_24():
    seen = {(patient.case, patient.language) for patient in generate(24)}
    assert seen >= {(case, language) for case in HARD_CASES for language in ("en", "fi")}


def test_only_every_24th_record_is_long(patients):
    for index, patient in enumerate(patients):
        entries = distinct_entries(patient)
        if index % 24 == 23:
            assert sum(map(len, entries)) > 25_000
        else:
            assert 1200 <= sum(map(len, entries)) <= 3500
            assert 8 <= len(entries) <= 20


def test_both_languages_have_every_phrase_and_fill_every_slot(patients):
    assert english.PHRASES.keys() == finnish.PHRASES.keys()
    assert not any(says(patient, r"[\[\]{}|]") for patient in patients)


def test_cells_have_the_flaws_of_the_export(patients):
    cells = [cell for patient in patients[:48] for cell in patient.cells.values()]
    for shape in (
        r"\(\d{4}-\d\d-\d\d: \w",
        r"\(\d{4}-\d\d-\d\d \d\d:\d\d:00: \w",
        r"\(\d{4}-\d\d-\d\d \d\d:\d\d:00 \w",
        r"\d{4}-\d\d-\d\d T040[23]0 [\w ]+ M\d{5} ",
        r"Doketakseli: 3 sykli<e4>\(\d{4}-\d-\d+ – ",
        r"\(L01CD02 \w+: \d{4}-\d\d-\d\d\)",
        r"\(HAB40 [\w ]+, ZXA0[05], \d{4}-\d\d-\d\d \d\d:\d\d:00\)",
        r"\((Mammography|Mammografia), ",
        "karsinoma|carcinmoa",
    ):
        assert any(re.search(shape, cell) for cell in cells), shape
    assert any(cell.count("(") != cell.count(")") for cell in cells)
    assert patients[0].cells["rintasyopa_patlaus"] == patients[0].cells["maligni_patlaus"] != ""
    assert {column for patient in patients for column, cell in patient.cells.items() if cell} == set(COLUMNS)


def test_the_csv_files_read_back():
    patients = generate(12)
    rows = list(csv.DictReader(io.StringIO(export_csv(patients))))
    assert list(rows[0]) == ["patient_id", "name", "birth_date", "synthetic", *COLUMNS]
    assert len(COLUMNS) == 26
    for row, p in zip(rows, patients, strict=True):
        identity = {"patient_id": p.identifier, "name": p.name, "birth_date": str(p.birth_date)}
        assert row == {**identity, "synthetic": "yes", **p.cells}
    header, *labels = csv.reader(io.StringIO(labels_csv(patients)))
    assert header == ["patient_id", "question", "answer"]
    assert labels == [[p.identifier, key, answer] for p in patients for key, answer in p.truth.items() if answer]


def test_every_answer_is_an_option(patients):
    for patient in patients:
        assert list(patient.truth) == [f"CQ{number}" for number in range(1, 22)]
        for key, answer in patient.truth.items():
            assert answer is None or re.fullmatch(OPTIONS[key], answer), (key, answer)


def test_t_follows_size_and_n_follows_nodes(patients):
    sizes = {
        "0": (0, 0),
        "1mi": (1, 1),
        "1a": (2, 5),
        "1b": (6, 10),
        "1c": (11, 20),
        "2": (21, 50),
        "3": (51, 300),
    }
    counts = {"0": (0, 0), "0itc": (0, 0), "1mi": (1, 3), "1a": (1, 3), "2a": (4, 9), "3a": (10, 99)}
    for patient in patients:
        truth = patient.truth
        if known(patient, "CQ8", "CQ9"):
            least, most = sizes[truth["CQ8"].split("T")[1]]
            assert least <= int(truth["CQ9"]) <= most
            assert truth["CQ8"].startswith("yp") == (truth["CQ6"] == "Yes")
        if known(patient, "CQ10", "CQ11"):
            least, most = counts[truth["CQ10"].split("N")[1]]
            involved, removed = map(int, truth["CQ11"].split("/"))
            assert least <= involved <= min(most, removed)


def test_triple_negativity_and_therapy_follow_the_markers(patients):
    for patient in patients:
        truth = patient.truth
        if known(patient, "CQ13", "CQ14", "CQ16"):
            negative = (truth["CQ13"], truth["CQ14"], truth["CQ16"]) == ("0", "0", "Negative")
            assert truth["CQ17"] == ("Yes" if negative else "No")
        assert not (truth["CQ20"] == "Yes" and truth["CQ13"] == "0")
        assert not (truth["CQ21"] == "Yes" and truth["CQ16"] != "Positive")


def test_the_truth_stands_in_the_text(patients):
    markers = {
        "CQ13": r"ER|o?estroge\w+( receptor)?",
        "CQ14": r"Pg?R|progester\w+( receptor)?",
        "CQ15": "Ki-67",
    }
    for patient in patients:
        truth = patient.truth
        for key, name in markers.items():
            if known(patient, key):
                share = "(0|<1)" if truth[key] == "0" else truth[key]
                assert says(patient, rf"\b({name})\)?(:| is)? {share} ?%")
        if known(patient, "CQ9") and truth["CQ9"] != "0":
            assert says(patient, rf"invas[^.;]*(\b{truth['CQ9']} mm|\(mm\): {truth['CQ9']}\b)")
        if known(patient, "CQ19"):
            assert bool(patient.cells["sadehoidot"]) == (truth["CQ19"] == "Yes")
        if truth["CQ12"]:
            assert says(patient, r"\bCT\b|\bTT:") == (truth["CQ12"] != "Unknown")
        if truth["CQ1"] != "None":
            reports = patient.cells["rintasyopa_patlaus"] + patient.cells["insitu_patlaus"]
            assert str(min(dates(reports))[0]) == truth["CQ1"]


def test_neoadjuvant_therapy_shows_only_in_the_dates(patients):
    for patient in of_case(patients, "neoadjuvant_by_dates"):
        assert patient.truth["CQ6"] == "Yes"
        assert not says(patient, r"neoadj|preop|\byp[TN]|residual|jäännös")
        assert min(dates(patient.cells["kuuri1"])) < min(dates(patient.cells["leikkaukset"]))
        biopsy = patient.history.tumours[0].biopsy
        assert patient.truth["CQ7"] == f"Grade {biopsy.grade}"
        assert patient.truth["CQ15"] == str(biopsy.markers.ki67)


def test_an_old_cancer_has_recent_entries(patients):
    for patient in of_case(patients, "before_2015"):
        assert int(patient.truth["CQ1"]) < 2015 < max(dates(text(patient)))[0]
        assert patient.truth["CQ2"] == "No"


def test_a_mothers_cancer_is_not_the_patients(patients):
    found = of_case(patients, "mothers_cancer")
    assert {patient.truth["CQ1"] == "None" for patient in found} == {True, False}
    for patient in found:
        assert says(patient, "mother|äidillä")
        assert patient.truth["CQ1"] != str(patient.history.background.mothers_cancer_year)


def test_bilateral_disease_has_no_truth_where_the_sides_disagree(patients):
    for patient in of_case(patients, "bilateral"):
        assert (patient.truth["CQ3"], patient.truth["CQ4"]) == ("Bilateral", "Invasive")
        assert re.search("left|vasem", patient.cells["leikkaukset"], re.IGNORECASE)
        assert re.search("right|oikea", patient.cells["leikkaukset"], re.IGNORECASE)
        shares = {t.biopsy.markers or t.final.markers for t in patient.history.tumours if t.final.invasive}
        assert (patient.truth["CQ13"] is None) == (len({markers.er for markers in shares}) > 1)
        if patient.cells["insitu_patlaus"]:
            assert patient.truth["CQ8"] is None


def test_the_resection_overrules_the_biopsy(patients):
    for patient in of_case(patients, "biopsy_contradicted"):
        assert patient.truth["CQ4"] == "Invasive"
        if not patient.cells["insitu_patlaus"]:
            assert says(patient, "ductal|duktaalinen|NST")
            assert (patient.truth["CQ5"], patient.truth["CQ7"]) == ("Lobular", "Grade 2")


def test_therapy_that_was_only_planned_is_no(patients):
    for patient in of_case(patients, "planned_not_given"):
        assert says(patient, "cancelled|not go ahead|not started|perutaan|jää pois|ei ole aloittanut")
        assert sorted(patient.truth[key] for key in ("CQ18", "CQ19", "CQ20")) == ["No", "Yes", "Yes"]
        assert bool(patient.cells["kuuri1"]) == (patient.truth["CQ18"] == "Yes")


def test_ish_settles_her2(patients):
    found = of_case(patients, "her2_ish")
    assert {patient.truth["CQ16"] for patient in found} == {"Positive", "Negative"}
    for patient in found:
        assert says(patient, r"2\+")
        denied = says(patient, "not amplified|no HER2 amplif|ISH: ei|ei todeta HER2")
        assert patient.truth["CQ16"] == ("Negative" if denied else "Positive")


def test_screening_only_answers_two_questions(patients):
    for patient in of_case(patients, "screening_only"):
        assert {key: answer for key, answer in patient.truth.items() if answer} == {
            "CQ1": "None",
            "CQ2": "No",
        }
        assert not patient.cells["maligni_patlaus"]


def test_dcis_has_no_truth_for_invasive_questions(patients):
    for patient in of_case(patients, "dcis"):
        assert (patient.truth["CQ4"], patient.truth["CQ8"]) == ("DCIS", "Tis")
        applying = {key for key, answer in patient.truth.items() if answer}
        assert applying == {"CQ1", "CQ2", "CQ3", "CQ4", "CQ8", "CQ19"}


def test_therapy_for_metastases_is_not_adjuvant(patients):
    for patient in of_case(patients, "metastatic"):
        assert says(patient, "breast cancer metastases|rintasyövän etäpesäkkeet")
        assert [patient.truth[key] for key in ("CQ12", "CQ6", "CQ18", "CQ21")] == ["Yes", "No", "No", "No"]


def test_missing_values_are_unknown(patients):
    for patient in of_case(patients, "missing_values"):
        unknown = {key for key, answer in patient.truth.items() if answer == "Unknown"}
        assert unknown >= {"CQ12", "CQ18", "CQ19", "CQ20", "CQ21"}
        if says(patient, r"\d0–\d+ ?%"):
            assert unknown >= {"CQ7", "CQ15", "CQ16"}
        else:
            assert unknown >= {"CQ5", "CQ9", "CQ11", "CQ13", "CQ14"}
            assert (patient.truth["CQ8"], patient.truth["CQ10"]) == ("Tx", "NX")


def test_free_questions_match_their_patients():
    by_id = {patient.identifier: patient for patient in generate(12, seed=7)}
    questions = [json.loads(line) for line in FREE_QUESTIONS.read_text(encoding="utf-8").splitlines()]
    assert Counter(by_id[question["patient_id"]].language for question in questions) == {"en": 40, "fi": 20}
    assert sum(question["answer"] == "Not documented" for question in questions) == 20
    for question in questions:
        if (answer := question["answer"]) in ("Yes", "No", "Not documented"):
            continue
        for spellings in answer if isinstance(answer, list) else [answer]:
            pattern = rf"\b({'|'.join(map(re.escape, spellings.split(' | ')))})\b"
            assert says(by_id[question["patient_id"]], pattern), question


def test_the_patients_of_the_free_questions_are_unchanged():
    # No search can confirm a "No" or an absence. If this fails, reread those questions, then update it.
    digest = hashlib.sha256(export_csv(generate(12, seed=7)).encode()).hexdigest()
    assert digest[:16] == "dff3ff3182906246"
