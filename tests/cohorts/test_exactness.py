"""Who gets noise, and that every way to a figure gives the same one and says how exact it is."""

import pytest
from django.urls import reverse

from patients.audit import SYSTEM
from qa.cohorts import execution
from qa.cohorts.guard.noise import NOISE, Protection
from tests.cohorts.test_cohort_pages import send
from tests.cohorts.test_loading import cohorts
from tests.cohorts.test_rights import abstract, run

SUM = "SELECT sum(year_of_birth) AS years FROM person WHERE year_of_birth >= {}"


@pytest.fixture(autouse=True)
def _noisy(_exact, settings, monkeypatch, omop_file):
    settings.CCQA_COHORT_NOISE = True
    assert execution.site_protection().noise == NOISE
    monkeypatch.setattr(execution, "site_protection", lambda: Protection(5, NOISE, "seed"))


def test_subtracting_two_sums_does_not_give_a_year_of_birth(analyst):
    alone = "SELECT year_of_birth FROM person GROUP BY 1 HAVING count(*) = 1 ORDER BY 1 LIMIT 5"
    years = [year for (year,) in run(SYSTEM, alone, patient_level=True).rows]
    guesses = [run(analyst, SUM.format(y)).rows[0][0] - run(analyst, SUM.format(y + 1)).rows[0][0] for y in years]
    assert len(years) == 5 and all(abs(guess - year) > 20 for guess, year in zip(guesses, years, strict=True))


def test_the_page_the_export_and_the_command_give_one_figure_and_call_it_approximate(browse, analyst, researcher):
    inquiry, page = send(client := browse(analyst), "cohort-sql", sql=(sql := SUM.format(1900)))
    assert inquiry.rows != run(SYSTEM, sql, patient_level=True).rows and inquiry.rows == run(researcher, sql).rows
    assert "within 3 of the true one" in page and "≈" in page
    export = client.get(reverse("inquiry-export", args=[inquiry.public_id]))
    assert str(inquiry.rows[0][0]) in export.text and "-approximate.csv" in export["Content-Disposition"]
    printed = cohorts("sql", sql, "--aggregates", "--json")
    assert (printed["rows"], printed["noise"]) == (inquiry.rows, NOISE)
    assert "Approximate" in cohorts("sql", sql, "--aggregates")


def test_ones_own_patients_give_exact_figures(browse, researcher, members):
    inquiry, page = send(client := browse(researcher), "cohort-sql", sql="SELECT count(*) FROM person")
    assert "over my patients" in page
    own, page = send(client, "inquiry-repeat", inquiry.public_id, over="own")
    assert own.rows == [[3]] and "Approximate" not in page


def test_the_counts_of_the_answers_behind_a_result_have_noise_too(analyst, members, reader):
    abstract(reader, members, ["CQ12"], "Yes")
    sql = "SELECT count(*) FROM abstracted_answer WHERE question_key = 'CQ12' AND person_id IS NOT NULL AND {0} = {0}"
    counts = {run(analyst, sql.format(number)).backing[0]["behind"] for number in range(5)}
    assert len(counts) > 1 and all(abs(count - 12) <= 5 for count in counts)
