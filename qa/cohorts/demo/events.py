"""A synthetic patient's facts as rows of the CDM."""

import datetime as dt
from collections.abc import Iterator

from patients.synthetic import SyntheticPatient
from patients.synthetic.facts import History, Modality, Therapy, Tumour
from qa.cohorts.demo.vocabulary import Row, concept_id

Event = tuple[str, Row]

_REGIMENS = {"cef": ("cyclophosphamide", "epirubicin", "fluorouracil")}


def rows_of(patient: SyntheticPatient, person_id: int) -> Iterator[Event]:
    history, born = patient.history, patient.birth_date
    events = list(_events(history))
    dates = [value for _, row in events for value in row.values() if isinstance(value, dt.date)]
    first, last = min(dates), max(dates)
    events += _background(history, first)
    person: Row = {
        "gender_concept_id": concept_id("female"),
        "year_of_birth": born.year,
        "month_of_birth": born.month,
        "day_of_birth": born.day,
        "birth_datetime": born,
        "race_concept_id": 0,
        "ethnicity_concept_id": 0,
        "person_source_value": patient.identifier,
        "gender_source_value": "F",
    }
    period: Row = {"observation_period_start_date": first, "observation_period_end_date": last}
    for table, row in (("person", person), ("observation_period", period), *events):
        yield table, row | {"person_id": person_id}


def _events(history: History) -> Iterator[Event]:
    for tumour in history.tumours:
        yield from _tumour(tumour)
    for therapy in history.therapies:
        if not therapy.cancelled:
            yield from _therapy(therapy, history.follow_up)
    for staging in history.stagings:
        yield _procedure("ct", staging.date)
        if staging.metastasis:
            yield from _condition(staging.metastasis, staging.date)
    for screening in history.screenings:
        yield _procedure("mammography", screening.date)
        if screening.finding:
            yield _procedure("biopsy", screening.date)
            yield from _condition(screening.finding, screening.date)
    for date in filter(None, [*(visit.date for visit in history.visits), history.follow_up]):
        yield _visit("outpatient", date, date)


def _tumour(tumour: Tumour) -> Iterator[Event]:
    kind = tumour.final.kind
    yield from _condition(kind if kind in ("ductal", "lobular", "dcis") else "invasive", tumour.biopsy_date)
    yield _procedure("biopsy", tumour.biopsy_date)
    yield _visit("outpatient", tumour.biopsy_date, tumour.biopsy_date)
    if markers := tumour.biopsy.markers:
        if not markers.receptors_in_words:
            yield _measurement("er", tumour.biopsy_date, markers.er, "percent")
            yield _measurement("pr", tumour.biopsy_date, markers.pr, "percent")
        if not markers.ki67_as_range:
            yield _measurement("ki67", tumour.biopsy_date, markers.ki67, "percent")
    if resection := tumour.resection:
        yield _visit("inpatient", resection.date, resection.date + dt.timedelta(days=1 + resection.mastectomy))
        yield _procedure("mastectomy" if resection.mastectomy else "resection", resection.date)
        if resection.nodes and resection.nodes.sentinel_removed:
            yield _procedure("sentinel", resection.date)
        if resection.nodes and resection.nodes.cleared_removed:
            yield _procedure("clearance", resection.date)
        if resection.size_mm is not None:
            yield _measurement("size", resection.date, resection.size_mm, "mm")


def _therapy(therapy: Therapy, follow_up: dt.date | None) -> Iterator[Event]:
    start, end = therapy.start, therapy.end
    if therapy.modality is Modality.RADIO:
        yield _procedure("radiotherapy", start)
    else:
        if therapy.modality is Modality.HORMONAL and follow_up:
            end = max(end, follow_up)
        for drug in _REGIMENS.get(therapy.drug, (therapy.drug,)):
            exposure = {"drug_exposure_start_date": start, "drug_exposure_end_date": end}
            yield "drug_exposure", {"drug_concept_id": concept_id(drug), "days_supply": (end - start).days} | exposure
            era = {"drug_era_start_date": start, "drug_era_end_date": end, "drug_exposure_count": 1}
            yield "drug_era", {"drug_concept_id": concept_id(drug)} | era
    if therapy.side_effect:
        yield from _condition(therapy.side_effect, end)


def _background(history: History, date: dt.date) -> Iterator[Event]:
    """The record gives these no date, so they get that of its first event."""
    for condition in history.background.conditions:
        yield from _condition(condition, date)
    if size := history.background.height_and_weight:
        yield _measurement("height", date, size[0], "cm")
        yield _measurement("weight", date, size[1], "kg")


def _condition(key: str, date: dt.date) -> Iterator[Event]:
    concept = {"condition_concept_id": concept_id(key)}
    yield "condition_occurrence", concept | {"condition_start_date": date}
    era = {"condition_era_start_date": date, "condition_era_end_date": date, "condition_occurrence_count": 1}
    yield "condition_era", concept | era


def _procedure(key: str, date: dt.date) -> Event:
    return "procedure_occurrence", {"procedure_concept_id": concept_id(key), "procedure_date": date}


def _visit(key: str, start: dt.date, end: dt.date) -> Event:
    return "visit_occurrence", {"visit_concept_id": concept_id(key), "visit_start_date": start, "visit_end_date": end}


def _measurement(key: str, date: dt.date, value: int, unit: str) -> Event:
    concepts = {"measurement_concept_id": concept_id(key), "unit_concept_id": concept_id(unit)}
    return "measurement", concepts | {"measurement_date": date, "value_as_number": value}
