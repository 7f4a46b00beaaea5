import datetime as dt
import io

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.importers.files import InputFile
from patients.records import patient_picker
from patients.records.patient_picker import Filters
from tests import factories
from tests.registry.helpers import logged, many


def listed(data):
    return patient_picker.identifiers_in_file(InputFile("list.csv", len(data), lambda: data))


@pytest.mark.parametrize(
    "text",
    [
        "007\r\nÄ-2\r\n\r\n007\r\n",
        ' "007", Ä-2 ;',
        "Patient ID\n007\nÄ-2",
        "Name;Potilasnumero\nExample, Eva;007\nExample, Ida;Ä-2\n;\n",
        "Tuesday's clinic\n\ntime\tpatient_id\n8:00\t007\n8:30\tÄ-2\n",
        '{"patient_id": "007"}\n{"patient_id": "Ä-2"}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_list_reads_the_same_however_it_was_saved(text, encoding):
    assert listed(text.encode(encoding)) == ["007", "Ä-2"]


def test_a_workbook_is_a_list_too():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "Patient ID"], ["Eva", "007"], ["Ida", 12]):
        book.active.append(row)
    book.save(file)
    assert listed(file.getvalue()) == ["007", "12"]


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.from_regex(r"[A-Z]?[0-9]{1,6}(-[0-9A-Y]{4})?", fullmatch=True), unique=True, max_size=30),
    st.sampled_from(["\n", "\r\n", ", ", ";", "\t", "\u00a0\n\n"]),
)
def test_no_pasted_identifier_is_lost(identifiers, separator):
    assert patient_picker.identifiers_in_text(separator.join(identifiers)) == identifiers


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "empty"), (b"\x89PNG....", "list.csv"), (b"patient_id,name\n1,Eva\n,Ida\n", "identifier is missing")],
)
def test_a_bad_list_is_refused_with_its_cause(data, message):
    with pytest.raises(Refusal, match=message):
        listed(data)


def test_a_list_past_the_limit_is_not_read():
    with pytest.raises(Refusal, match="at most 20 MB"):
        patient_picker.identifiers_in_file(InputFile("list.csv", 2**30, pytest.fail))


def test_unknown_and_foreign_identifiers_are_named_alike(clinician):
    first, second = many(2)
    many(1, "X", unit="Elsewhere")
    spaced = factories.patient("A 1")
    found = patient_picker.find(clinician, ["m1 M0", "X0", "A 1", "nobody"])
    with pytest.raises(Refusal, match="X0, nobody"):
        found.complete()
    assert found.complete(without_unknown=True) == [second.pk, first.pk, spaced.pk]
    assert logged("pick_patients", allowed=False)


def test_an_identifier_in_two_sources_is_never_guessed(clinician, patient):
    factories.load([{"patient_id": "P1", "text": "Another person."}], source="private")
    with pytest.raises(Refusal, match="Several patients"):
        patient_picker.find(clinician, ["P1"]).complete(without_unknown=True)
    assert patient_picker.find(clinician, ["P1"], "hospital").complete() == [patient.pk]


def test_another_identifier_of_a_patient_finds_them_unless_it_is_shared(clinician):
    first, second = many(2)
    for patient, value in ((first, "010170-900A"), (first, "shared"), (second, "shared"), (second, "M0")):
        patient.aliases.create(source="hospital", value=value)
    found = patient_picker.find(clinician, ["010170-900a", "shared", "M0"])
    assert (set(found.patients), found.ambiguous) == ({first.pk}, ["shared"])


def test_the_kind_and_the_period_describe_one_entry(clinician, stranger):
    wanted = factories.patient("P1", date="2024-05-01", type="pathology", name="Äijälä Eva")
    factories.patient("P2", date="2019-05-01", type="pathology")
    factories.patient("P2", "A visit.", date="2024-05-01")
    filters = Filters(kind="pathology", since=dt.date(2024, 1, 1), until=dt.date(2024, 5, 1))
    assert list(patient_picker.matching(clinician, filters)) == [wanted]
    assert list(patient_picker.matching(clinician, Filters(search="ÄIJÄ"))) == [wanted]
    assert not patient_picker.matching(stranger, filters)


def test_a_list_with_only_a_header_is_refused():
    with pytest.raises(Refusal, match=r"list\.csv lists no patient"):
        patient_picker.listed_identifiers(InputFile("list.csv", 11, lambda: b"patient_id\n"))
