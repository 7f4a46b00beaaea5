import pytest

from ccqa_core.errors import Refusal
from patients.records.imports import InputFile
from patients.records.patient_lists import identifiers_listed


def listed(content):
    return list(identifiers_listed(InputFile("list.csv", len(content), lambda: content)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_keeps_its_order_and_leading_zeros_and_names_each_patient_once(encoding):
    assert listed("patient_id\r\n00123\r\n\r\nÄ44\r\n00123\r\n".encode(encoding)) == ["00123", "Ä44"]


def test_a_list_with_only_a_header_is_refused():
    with pytest.raises(Refusal, match=r"list\.csv lists no patient"):
        listed(b"patient_id\n")
