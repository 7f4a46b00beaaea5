import pytest
from django.urls import reverse
from django.utils import translation

from patients.importers.rows import Kind
from patients.importers.tables.hospital_export import COLUMNS
from patients.records.originals.new_readings import LOOSE_SOURCES
from patients.records.source_names import source_choices, source_name, source_names
from patients.records.versions import load_record
from qa.answers.models import Job
from tests import factories

FILED_IN = ("maligni_patlaus", "rintasyopa_patlaus", "osapoistot_patlaus", "osapoistot_pat_kertomus")
FOLDED = "Pathology report (breast cancer, partial resection)"


@pytest.mark.parametrize("language", ["en-gb", "fi"])
def test_every_column_and_kind_of_file_has_a_name_of_its_own(language):
    sources = [*COLUMNS, *(LOOSE_SOURCES - {f"{Kind.NOTE} document"})]
    with translation.override(language):
        names = [source_name(source) for source in sources]
    assert len(set(names)) == len(sources)
    assert not [name for name in names if "_" in name or any(map(str.isdigit, name)) or "document" in name]


@pytest.mark.parametrize(
    ("sources", "shown"),
    [
        (["rintasyopa_kert_muut"], ["Clinical note (breast cancer)"]),
        (FILED_IN, [FOLDED]),
        (["maligni_pat_kertomus"], ["Pathology entry (malignancy)"]),
        (["kokopoistot_patlaus", "mastektomiat_patlaus"], ["Pathology report (mastectomy)"]),
        (["MDT", "benigni_kert_muut", "insitu_kert_muut"], ["Clinical note (in situ, benign finding)", "MDT"]),
        (["discharge_summary", "Discharge summary"], ["Discharge summary"]),
        (["eGFR", "CT_chest", "form B_2", "_", "maligni_muu"], ["eGFR", "CT chest", "form B_2", "_", "Maligni muu"]),
        ([], []),
    ],
)
def test_the_sources_of_one_entry_are_few_words(sources, shown):
    assert source_names(sources) == shown


def test_choices_that_would_read_the_same_are_told_apart():
    assert source_choices(["reseptit_laakemaaraykset", "Prescription", "leikkaukset"]) == [
        ("leikkaukset", "Operation"),
        ("Prescription", "Prescription"),
        ("reseptit_laakemaaraykset", "Prescription (reseptit_laakemaaraykset)"),
    ]


def test_pages_name_the_sources_while_the_model_and_a_scope_keep_them_as_they_came(browse, clinician, model):
    factories.load([{"patient_id": "P1"} | dict.fromkeys(FILED_IN, "(2021-03-04: Invasive carcinoma.)")])
    patient = factories.patient("P1", "Feels well.", type="<b>Clinic</b>")
    client, own = browse(clinician), [patient.public_id]
    report = patient.documents.get(text="Invasive carcinoma.")

    chart = client.get(reverse("chart", args=own)).text
    assert FOLDED in chart and "&lt;b&gt;Clinic" in chart and "<b>Clinic" not in chart
    assert '<option value="rintasyopa_patlaus">Pathology report (breast cancer)</option>' in chart
    for page in (
        client.get(reverse("document", args=[*own, report.pk])),
        client.post(reverse("filter-record", args=own), {"search": "carcinoma"}),
        client.post(reverse("search"), {"search": "carcinoma"}, follow=True),
    ):
        assert FOLDED in page.text and "patlaus" not in page.text

    card = client.post(reverse("ask", args=own), {"text": "Is it invasive?", "source": "rintasyopa_patlaus"}).text
    assert "Pathology report (breast cancer)" in card and "patlaus" not in card
    assert Job.objects.get(listed=True).scope == {"sources": ["rintasyopa_patlaus"]}
    assert "rintasyopa_patlaus" in load_record(patient.current_version()).text


def test_a_source_is_named_in_finnish():
    with translation.override("fi"):
        assert source_names(FILED_IN) == ["PAD-lausunto (rintasyöpä, osapoisto)"]
