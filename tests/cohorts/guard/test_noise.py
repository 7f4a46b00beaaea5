"""Differences and repeats of permitted figures do not give back one patient's value."""

import statistics
from itertools import pairwise

import pytest

from qa.cohorts.guard.noise import NOISE, Protection
from qa.cohorts.guard.running import Query

PROTECTION = Protection(5, NOISE, "seed")
# Made-up patients, as abstracted answers: `tumour` numbers them, and each has a value of their own.
VALUES = {number: 20 + number * 37 % 61 for number in range(1, 61)}
ROWS = [{"person_id": n, "tumour": n, "value_as_number": value} for n, value in VALUES.items()]
FIGURES = "count(*), sum(value_as_number), avg(value_as_number), var_pop(value_as_number), median(value_as_number)"
# A row for each cut, of the patients from that one on. Two neighbouring rows differ by one patient.
CUTS = f"(VALUES {', '.join(f'({number})' for number in range(1, 42))}) AS cuts(cut)"


def figures(session, sql, protection=PROTECTION, rows=ROWS):
    sql = sql.replace("median(", "percentile_cont(0.5) WITHIN GROUP (ORDER BY ")
    return Query(sql, session, lambda table: rows).aggregates(protection).table.rows


def given_back(session, protection):
    """By each way of taking differences, for how many of 40 patients it comes within 1 of their value."""
    sql = f"SELECT {FIGURES} FROM abstracted_answer, {CUTS} WHERE tumour >= cut GROUP BY cut ORDER BY cut"
    rows = figures(session, sql, protection)
    found = dict.fromkeys(("sum", "mean", "variance", "count"), 0)
    for number, (more, less) in enumerate(pairwise(rows), 1):
        # The sizes of the groups are taken to be known.
        n = len(VALUES) - number + 1
        squares = n * (more[3] + more[2] ** 2) - (n - 1) * (less[3] + less[2] ** 2)
        guesses = {"sum": more[1] - less[1], "mean": n * more[2] - (n - 1) * less[2], "variance": abs(squares) ** 0.5}
        for way, guess in guesses.items():
            found[way] += abs(guess - VALUES[number]) < 1
        found["count"] += more[0] - less[0] == 1
    return found


def test_a_difference_of_two_figures_does_not_give_the_patient_between_them(session):
    assert set(given_back(session, Protection(5)).values()) == {40}
    found = given_back(session, PROTECTION)
    assert found.pop("count") < 16 and max(found.values()) < 4, found


def test_a_repeat_gives_the_same_figures_and_another_site_gets_others(session):
    sql = f"SELECT {FIGURES} FROM abstracted_answer"
    assert figures(session, sql) == figures(session, sql) != figures(session, sql, Protection(5, NOISE, "other"))


def test_rewordings_do_not_average_the_noise_away(session):
    """Each of 16 wordings shifts, scales or turns the values, which the analyst then undoes."""
    wordings = [(shift * 25 - 50, scale) for shift in range(4) for scale in (1, -1, 10, -10)]
    means = ", ".join(f"avg(value_as_number * {scale} + {shift})" for shift, scale in wordings)
    sql = f"SELECT {means} FROM abstracted_answer, {CUTS} WHERE tumour >= cut AND cut <= 21 GROUP BY cut ORDER BY cut"
    totals = [
        (len(VALUES) - index) * statistics.mean((mean - a) / b for mean, (a, b) in zip(row, wordings, strict=True))
        for index, row in enumerate(figures(session, sql))
    ]
    errors = [abs(totals[index] - totals[index + 1] - VALUES[index + 1]) for index in range(20)]
    assert statistics.median(errors) > statistics.pstdev(VALUES.values())


def test_rewordings_do_not_give_one_record_of_a_patient_who_has_others(session):
    """Both sums are of the same patients. Each `k` is a wording with noise of its own."""
    rows = ROWS + [row | {"tumour": 0, "value_as_number": 40} for row in ROWS]
    wordings = f"(VALUES {', '.join(f'({k})' for k in range(100))}) AS wordings(k)"
    sql = (
        f"SELECT avg(total) FROM (SELECT cut, sum(value_as_number) AS total FROM abstracted_answer, {CUTS}, {wordings} "
        "WHERE (tumour = 0 OR tumour >= cut) AND cut <= 13 GROUP BY cut, k) AS sums GROUP BY cut ORDER BY cut"
    )
    totals = [total for (total,) in figures(session, sql, rows=rows)]
    errors = [abs(more - less - VALUES[number]) for number, (more, less) in enumerate(pairwise(totals), 1)]
    assert statistics.median(errors) > 2 * statistics.pstdev(VALUES.values())


def test_a_long_tail_does_not_drown_the_median(session):
    rows = [row | {"value_as_number": 5000} if row["tumour"] > 54 else row for row in ROWS]
    copies = [row | {"person_id": 100 * n + row["person_id"], "tumour": n} for n in range(41) for row in rows]
    sql = "SELECT median(value_as_number) FROM abstracted_answer GROUP BY tumour"
    true = statistics.median(row["value_as_number"] for row in rows)
    errors = [abs(median - true) for (median,) in figures(session, sql, rows=copies)]
    assert len(errors) == 41 and statistics.median(errors) < 6


def test_equal_figures_do_not_show_that_a_condition_took_in_no_one_more(session):
    sql = "SELECT sum(value_as_number) FROM abstracted_answer WHERE tumour > 1"
    assert figures(session, sql) != figures(session, f"{sql} OR (tumour = 1 AND value_as_number < 0)")


def test_a_patient_with_an_extreme_value_or_many_rows_does_not_stand_out(session):
    extreme = {"person_id": 99, "tumour": 99, "value_as_number": 10**6}
    ((count, total, mean, variance, median),) = figures(
        session, f"SELECT {FIGURES} FROM abstracted_answer", rows=ROWS + [extreme] * 500
    )
    assert count < 70 and total < 4000 and mean < 60 and variance < 1000 and median < 500


def test_the_median_is_not_the_value_of_a_patient_who_is_alone_in_the_middle(session):
    sql = (
        f"SELECT cut, median(value_as_number) FROM abstracted_answer, {CUTS} "
        "WHERE tumour = cut OR tumour > 100 GROUP BY cut"
    )
    ends = [{"person_id": n, "tumour": n, "value_as_number": 100 * (n % 2)} for n in range(101, 301)]
    assert sum(abs(median - VALUES[cut]) < 1 for cut, median in figures(session, sql, rows=ROWS + ends)) < 4


def test_the_size_at_which_a_group_shows_is_not_known(session):
    groups = f"abstracted_answer, {CUTS}, (VALUES (4), (5), (8)) AS sizes(size) WHERE tumour - cut BETWEEN 1 AND size"
    sizes = [size for (size,) in figures(session, f"SELECT size FROM {groups} GROUP BY cut, size")]
    assert sizes.count(4) == 0 and 0 < sizes.count(5) < 21 and sizes.count(8) == 41


def test_counts_are_as_exact_as_the_page_says(session):
    sizes = dict(enumerate([12, 15, 19] * 200))
    rows = [{"person_id": 100 * group + n, "tumour": group} for group, size in sizes.items() for n in range(size)]
    sql = "SELECT tumour, count(DISTINCT person_id) FROM abstracted_answer GROUP BY tumour"
    errors = [count - sizes[group] for group, count in figures(session, sql, rows=rows)]
    assert sum(abs(error) <= PROTECTION.margin for error in errors) >= 0.95 * len(errors) == 0.95 * 600
    assert abs(statistics.mean(errors)) < 0.2 and statistics.stdev(errors) == pytest.approx(NOISE, abs=0.15)


def test_a_comparison_with_an_aggregate_sees_only_its_noisy_figure(session):
    total = "(SELECT sum(value_as_number) FROM abstracted_answer)"
    assert figures(session, f"SELECT {total} = {sum(VALUES.values())}") == [[False]]
    having = f"SELECT 1 FROM abstracted_answer HAVING sum(value_as_number) = {sum(VALUES.values())}"
    assert figures(session, having) == []
    behind = f"SELECT count(*) FROM abstracted_answer WHERE {total} = {sum(VALUES.values())}"
    assert Query(behind, session, lambda table: ROWS).aggregates(PROTECTION).table.rows == []


def test_whole_numbers_stay_whole(session):
    ((count, total),) = figures(session, "SELECT count(*), sum(year_of_birth) FROM person")
    assert type(count) is type(total) is int


def test_a_difference_by_year_does_not_average_one_patient_out(session):
    """Each year has other patients, so no layer of the noise is the same in two."""
    years = f"(VALUES {', '.join(f'({year})' for year in range(1, 41))}) AS calendar(each_year)"
    rows = [{"person_id": n, "tumour": n, "value_as_number": 1} for n in range(1, 101)]

    def counts(first, key):
        sql = (
            f"SELECT each_year, count(DISTINCT person_id) FROM abstracted_answer, {years} "
            f"WHERE tumour BETWEEN {first} AND 50 + each_year GROUP BY each_year"
        )
        return dict(figures(session, sql, Protection(5, NOISE, key), rows=rows))

    guesses = []
    for key in "abcdefgh":
        more, less = counts(1, key), counts(2, key)
        guesses.append(statistics.mean(more[year] - less[year] for year in more))
    # Of the true 1. With 40 groups' noise left to average out, the spread would be a third of a patient.
    assert statistics.stdev(guesses) > 0.6, guesses


def test_one_patient_in_many_groups_does_not_widen_the_noise(session):
    sql = f"SELECT count(DISTINCT person_id) FROM abstracted_answer, {CUTS} WHERE cut = 1 OR tumour = 7 GROUP BY cut"
    counts = [figures(session, sql, Protection(5, NOISE, key))[0][0] for key in "abcdef"]
    assert all(abs(count - len(VALUES)) <= 4 for count in counts), counts
