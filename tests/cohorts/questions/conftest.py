"""Six patients, few enough that every answer can be worked out by eye."""

import csv

import pytest

from qa.cohorts.cdm.loading import load_folder
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.pipeline import Request, draft_query
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Database, Limits, Session
from qa.cohorts.retrieval.library import Library
from qa.cohorts.retrieval.stores import LocalStore
from qa.cohorts.tasks_bank.bank import templates
from qa.engine import embedding
from qa.engine.requests import Reply
from tests.scripted import ScriptedReader

ASTHMA, CHILDHOOD_ASTHMA, ANEMIA, RIB, HIP, STROKE = 11, 12, 13, 14, 15, 16
ASPIRIN, TABLET, WARFARIN, GLUCOSE_DRUG, GLUCOSE = 21, 22, 23, 24, 31
GIRTH, MILLIMETRE = 32, 61
CONCEPTS = {
    "Condition": {
        ASTHMA: "Asthma", CHILDHOOD_ASTHMA: "Childhood asthma", ANEMIA: "Anemia", RIB: "Fracture of rib",
        HIP: "Closed fracture of hip", STROKE: "Cerebrovascular accident", 17: "Smoke inhalation injury",
        18: "Fracture of spine without cord injury",
    },
    "Drug": {ASPIRIN: "Aspirin", TABLET: "Aspirin 81 MG Oral Tablet", WARFARIN: "Warfarin", GLUCOSE_DRUG: "Glucose"},
    "Measurement": {GLUCOSE: "Glucose", GIRTH: "Girth"},
    "Unit": {MILLIMETRE: "millimeter"},
    "Procedure": {41: "Lung volume reduction surgery"},
    "Observation": {51: "Age", 52: "History of asthma"},
    "Visit": {9201: "Inpatient Visit"},
    "Gender": {8532: "FEMALE", 8507: "MALE"},
}  # fmt: skip
TABLES = {
    "concept": (
        "concept_id concept_name domain_id vocabulary_id concept_code standard_concept",
        [(n, name, domain, "Test", n, "S") for domain, names in CONCEPTS.items() for n, name in names.items()]
        + [(91, "Anemia, unspecified", "Condition", "ICD10CM", "D64.9", "")],
    ),
    "concept_ancestor": ("ancestor_concept_id descendant_concept_id", [(ASTHMA, CHILDHOOD_ASTHMA), (ASPIRIN, TABLET)]),
    "concept_synonym": ("concept_id concept_synonym_name", [(WARFARIN, "Marevan")]),
    "concept_relationship": ("concept_id_1 concept_id_2 relationship_id invalid_reason", [(91, ANEMIA, "Maps to", "")]),
    "person": (
        "person_id gender_concept_id year_of_birth race_concept_id gender_source_value person_source_value",
        [(n, sex, born, 0, "", f"p{n}") for n, (sex, born) in enumerate(
            [(8532, 1940), (8532, 1960), (8532, 2000), (8507, 1945), (8507, 1980), (8507, 1990)], 1)],
    ),
    "condition_occurrence": (
        "person_id condition_concept_id condition_start_date condition_end_date",
        [
            (1, ASTHMA, "2010-01-01", "2010-01-11"), (1, ASTHMA, "2012-01-01", "2012-01-21"),
            (1, ANEMIA, "2010-01-20", ""),
            (2, ANEMIA, "2015-06-01", ""), (2, RIB, "2016-01-01", ""), (3, CHILDHOOD_ASTHMA, "2005-03-01", ""),
            (4, ASTHMA, "2010-05-01", ""), (4, STROKE, "2011-01-02", ""), (5, HIP, "2020-01-01", ""),
        ],
    ),
    "drug_exposure": (
        "person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date",
        [
            (1, TABLET, "2010-01-15", "2010-04-15"), (1, WARFARIN, "2010-02-01", "2010-02-10"),
            (2, ASPIRIN, "2015-01-01", "2015-01-02"), (4, TABLET, "2011-02-01", "2011-02-11"),
            (4, WARFARIN, "2013-01-01", "2013-01-02"),
        ],
    ),
    "measurement": (
        "person_id measurement_concept_id measurement_date value_as_number unit_concept_id unit_source_value",
        [
            (1, GLUCOSE, "2010-01-01", 5, 0, "mmol/L"), (2, GLUCOSE, "2010-01-01", 9, 0, "mmol/L"),
            # The first was converted when it was loaded.
            (1, GIRTH, "2010-01-01", 25, MILLIMETRE, "cm"), (2, GIRTH, "2010-01-01", 4, "", "cm"),
        ],
    ),
    "visit_occurrence": (
        "person_id visit_concept_id visit_start_date visit_end_date",
        [(4, 9201, "2011-01-01", "2011-01-05"), (1, 9201, "2019-01-01", "2019-01-03")],
    ),
    "observation_period": (
        "person_id observation_period_start_date observation_period_end_date",
        [(1, "2009-12-01", "2020-01-01"), (4, "2000-01-01", "2020-01-01"), (99, "1900-01-01", "2020-01-01")],
    ),
}  # fmt: skip
# Person -1 has a record, and no row in the OMOP database.
ABSTRACTED = {
    ("CQ17", "Triple-negative"): {1: "Yes", 2: "Yes", 3: "No", 4: "Yes", -1: "Yes"},
    ("CQ6", "Neoadjuvant therapy"): {1: "Yes", 2: "No", 3: "Yes", 4: "Unknown", -1: "Yes"},
    ("CQ16", "HER2 status"): {1: "Negative", 3: "Positive"},
    ("CQ8", "T class"): {1: "T1c", 2: "T1a", 3: "T2"},
    ("CQ15", "Ki-67"): {1: "10", 2: "30", 3: "Unknown"},
    ("CQ9", "Largest invasive diameter"): {1: "15", 2: "25"},
}
UNITS = {"CQ15": "%", "CQ9": "mm"}


def answers():
    return [
        {"person_id": person, "question_set": "breast", "question_key": key, "question_title": title, "value": value,
         "value_as_number": float(value) if value.isdigit() else None, "unit": UNITS.get(key)}
        for (key, title), values in ABSTRACTED.items() for person, value in values.items()
    ]  # fmt: skip


class Writer(ScriptedReader):
    """Gives its replies in turn, and favours the option whose line holds `prefers`."""

    def __init__(self):
        super().__init__()
        self.replies, self.prefers = [], None
        self.favours = lambda record, prompt: [
            line[0]
            for line in prompt.question.splitlines()
            if self.prefers and line[1:2] == "." and self.prefers in line
        ]

    def write(self, prompt, max_tokens, stop=""):
        self.prompts.append(prompt)
        return Reply(self.replies.pop(0).removeprefix("SELECT"), (), True)


class Asker:
    def __init__(self, session, library):
        self.session, self.library, self.reader = session, library, Writer()

    def query(self, sql):
        return Query(sql, self.session, lambda table: answers())

    def draft(self, question, writes=False, fills=False, **options):
        request = Request(question, self.session, lambda sql: self.query(sql).rows(), answers=answers, **options)
        return draft_query(request, self.library, Model(lambda: self.reader), writes=writes, fills=fills)

    def rows(self, question, **options):
        draft = self.draft(question, **options)
        assert draft.sql, draft.refusal
        return self.query(draft.sql).rows().rows


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("six")
    for name, (columns, rows) in TABLES.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns.split(), *rows])
    load_folder(folder, folder / "omop.duckdb", "test")
    return folder / "omop.duckdb"


@pytest.fixture(scope="session")
def small_session(small_file):
    with Session(Database("duckdb", str(small_file)), Limits()) as session:
        yield session


@pytest.fixture
def asker(small_session):
    library = Library(LocalStore(), None)
    library.ground(small_session.schema, templates())
    yield Asker(small_session, library)
    library.store.close()


@pytest.fixture(scope="session")
def embedder(vector_folder):
    return embedding.ENGLISH.installed(vector_folder)
