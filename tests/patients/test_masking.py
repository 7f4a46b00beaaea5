import datetime as dt

import pytest

from patients.models import Patient
from patients.records.redaction import MASK, masker


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("Virtanen, Anna-Liisa", "Virtanen virtanen Virtasen Virtaselle Virtasta VIRTANEN Anna Liisan Liisaa"),
        ("Riitta Mäki", "Riitan Riitalle Riittaa Mäki Mäkeä Mäen"),
        ("Kaarina Toivonen", "Kaarinalla Toivosen"),
        ("Aino Lahti-Lampi", "Ainokin Lahden Lahdelle Lammen"),
        ("Jo O'Neil", "Jo Neil NEIL"),
    ],
)
def test_names_are_masked_however_they_are_inflected(name, forms):
    assert set(masker(Patient(name=name, identifier="X-1234"))(forms).split()) == {MASK}


def test_identifiers_and_the_birth_date_are_masked():
    mask = masker(Patient(identifier="X-1234", birth_date=dt.date(1960, 3, 2)))
    written = (
        "x-1234|020360-123k|2nd March 1960|2. maaliskuuta 1960|1960-03-02|2.3.1960|02.03.1960|2 March 1960|Mar 2, 1960"
    )
    assert set(mask(written).split("|")) == {MASK}


def test_clinical_facts_stay():
    text = "Tumour 12 mm, jo leikattu 2 Mar 2021. Annos 50 Gy. X-12345."
    assert masker(Patient(name="Jo Anna Mari", identifier="12"))(text) == text
