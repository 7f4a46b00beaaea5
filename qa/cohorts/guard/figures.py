"""The SQL that works out a release's figures from what each patient adds to them.

The patients at either extreme are moved in to the next one, so that no query can make one of them stand out. The noise
is then as large as what any patient who is left can add. It follows a shift or a scaling of the values, or else the
same figure in other units would take it out.
"""

from dataclasses import dataclass
from typing import Literal

from qa.cohorts.guard.checks import CTE_PREFIX
from qa.cohorts.guard.noise import FREE_GROUPS, Protection, hash_sql

ROWS = "ccqa_rows"
PERSON = "person"

Statistic = Literal["patients", "count", "distinct", "sum", "mean", "share", "percentile", "variance", "deviation"]
_TOTALS = ("patients", "count", "distinct", "sum")
_PATIENTS = f"{CTE_PREFIX}patients"
_DAY = 86_400


@dataclass(frozen=True)
class Figure:
    """One aggregate of a query. It reads the column x of its number, which is NULL in a row that adds nothing."""

    statistic: Statistic
    seed: str
    # The database's names for the types of its argument and its result.
    given: str = "bigint"
    result: str = "bigint"
    # Whether the result is one of the values, or their sum, and so whole if they are.
    discrete: bool = True
    of_sample: bool = False
    fraction: float = 0.5
    descending: bool = False


def figures_sql(keys: int, figures: list[Figure], protection: Protection, dialect: str) -> str:
    """From the table ROWS, with keys k0…, PERSON and x0…, a row for each group that is large enough: k0… and f0…"""
    names = [f"k{number}" for number in range(keys)]
    by, partition = ", ".join(names), f"PARTITION BY {', '.join(names)}" if names else ""
    writers = [_Writer(each, names, protection, dialect) for each in figures]
    each_patient = ", ".join([*names, PERSON])
    if any(figure.statistic == "percentile" for figure in figures):
        each_patient = f"GROUPING SETS (({each_patient}), ({by}))"
    drawn = hash_sql(f"CONCAT('{protection.seed('patient')}', {PERSON})", dialect)
    place = f"DENSE_RANK() OVER (ORDER BY {by})" if by else "1"
    everyone = [f"COUNT({PERSON}) AS patients", f"SUM(h) FILTER (WHERE {PERSON} IS NOT NULL) AS members"]
    tests = [("patients", "members"), *((f"patients{n}", f"adding{n}") for n in range(len(figures)))]
    enough = [protection.enough_sql(patients, members, dialect) for patients, members in tests]

    rows = _select([*names, PERSON], [each.of_row(partition) for each in writers], ROWS)
    patients = _select(
        [*names, PERSON, f"{place} AS place", f"{drawn} AS h"],
        [each.of_patient() for each in writers],
        f"({rows}) AS numbers GROUP BY {each_patient}",
    )
    bounds = _select(["place"], [each.bounds() for each in writers], f"{_PATIENTS} GROUP BY place")
    source = f"{_PATIENTS} JOIN ({bounds}) AS bounds USING (place)"
    if names:
        places = _select([f"{PERSON} AS who"], [["COUNT(value#) AS places#"]] * len(figures), f"{_PATIENTS} GROUP BY 1")
        source += f" LEFT JOIN ({places}) AS spread ON who = {PERSON}"
    groups = _select(
        [*names, *everyone],
        [each.of_group() for each in writers],
        f"{source} GROUP BY {', '.join(['place', *names])}",
    )
    shown = _select(
        [*names, "TRUE AS shown"],
        [each.shown() for each in writers],
        f"({groups}) AS sums WHERE {' AND '.join(enough)}",
    )
    return f"WITH {_PATIENTS} AS MATERIALIZED ({patients}) {shown}"


def _select(shared: list[str], of_figures: list[list[str]], source: str) -> str:
    own = (column.replace("#", str(number)) for number, columns in enumerate(of_figures) for column in columns)
    return f"SELECT {', '.join([*shared, *own])} FROM {source}"


def _if_given(sql: str) -> str:
    """LEAST and GREATEST pass over a NULL."""
    return f"CASE WHEN value# IS NOT NULL THEN {sql} END"


def is_temporal(kind: str) -> bool:
    return kind.startswith(("date", "timestamp", "interval"))


class _Writer:
    """One figure's columns at each step. In its templates, # stands for the figure's number."""

    def __init__(self, figure: Figure, keys: list[str], protection: Protection, dialect: str) -> None:
        self._figure, self._keys = figure, keys
        self._protection, self._dialect = protection, dialect
        self._statistic = figure.statistic

    def of_row(self, partition: str) -> list[str]:
        value = "x#"
        if self._statistic == "distinct":
            # The rows that hold a value share its count of one.
            alike = f"{partition}, x#" if partition else "PARTITION BY x#"
            value = f"CASE WHEN x# IS NOT NULL THEN CAST(1 AS DOUBLE PRECISION) / COUNT(*) OVER ({alike}) END"
        elif is_temporal(self._figure.given):
            value = "EXTRACT(EPOCH FROM x#)"
        return [f"CAST({value} AS DOUBLE PRECISION) AS x#"]

    def of_patient(self) -> list[str]:
        if self._statistic in _TOTALS:
            total = "MAX(x#)" if self._statistic == "patients" else "NULLIF(SUM(x#), 0)"
            columns = dict.fromkeys(("value", "least", "most"), total)
            columns["weight"] = "COUNT(NULLIF(x#, 0))" if self._statistic == "sum" else total
        else:
            columns = {"value": "AVG(x#)", "least": "MIN(x#)", "most": "MAX(x#)", "spread": "VAR_POP(x#)"}
            columns["weight"] = "CAST(NULLIF(COUNT(x#), 0) AS DOUBLE PRECISION)"
        written = [f"CASE WHEN GROUPING({PERSON}) = 0 THEN {sql} END AS {name}#" for name, sql in columns.items()]
        if self._statistic == "percentile":
            figure = self._figure
            function = "PERCENTILE_DISC" if figure.discrete else "PERCENTILE_CONT"
            for name, step in (("below", -0.01), ("at", 0), ("above", 0.01)):
                found = (
                    f"{function}({figure.fraction + step:g}) WITHIN GROUP (ORDER BY x#{' DESC' * figure.descending})"
                )
                written.append(f"CASE WHEN GROUPING({PERSON}) = 1 THEN {found} END AS {name}#")
        return written

    def bounds(self) -> list[str]:
        """The values of the patients to whom those further out are moved."""
        depth = "CASE WHEN COUNT(value#) >= 9 THEN 3 WHEN COUNT(value#) >= 5 THEN 2 ELSE 1 END"

        def nth(column: str, order: str) -> str:
            return f"({self._first_three(f'{column}#', order)})[{depth if self._protection.noise else 1}]"

        low, high = ("1", "1") if self._statistic == "patients" else (nth("least", "ASC"), nth("most", "DESC"))
        if self._statistic == "share":
            low, high = f"LEAST({low}, 0)", f"GREATEST({high}, 0)"
        cap = [] if self._statistic in _TOTALS else [f"{nth('weight', 'DESC')} AS cap#"]
        columns = [f"{low} AS low#", f"{high} AS high#", *cap]
        if self._statistic == "percentile":
            upper, lower = (f"PERCENTILE_CONT({each}) WITHIN GROUP (ORDER BY value#)" for each in (0.75, 0.25))
            columns.append(f"{upper} - {lower} AS middle#")
        return columns

    def _first_three(self, value: str, order: str) -> str:
        if self._dialect == "duckdb":  # which need not sort them all
            return f"{'MIN' if order == 'ASC' else 'MAX'}({value}, 3)"
        return f"ARRAY_AGG({value} ORDER BY {value} {order} NULLS LAST)"

    def of_group(self) -> list[str]:
        """With no FILTER, for each of which DuckDB keeps a copy of every column."""
        value, weight = _if_given("LEAST(GREATEST(value#, low#), high#)"), _if_given("LEAST(weight#, cap#)")
        columns = {"members": f"SUM({_if_given('h')})", "low": "MAX(low#)", "high": "MAX(high#)"}
        # Changes when one record is left out, and not when all are doubled. The fraction keeps it off a whole number.
        records = _if_given("CAST(weight# AS DOUBLE PRECISION)")
        columns["records"] = f"CAST(FLOOR(SUM(h * {records}) / SUM({records}) + 0.3183) AS BIGINT)"
        columns["lean"] = f"COVAR_POP(h, {value})"
        if self._keys:
            # Not the highest, or the size of the noise would tell of that one patient.
            columns["places"] = f"({self._first_three(_if_given('places#'), 'DESC')})[3]"
        if self._statistic in _TOTALS:
            columns["total"] = f"SUM({value})"
        else:
            columns |= {"total": f"SUM({weight} * {value})", "weight": f"SUM({weight})", "cap": "MAX(cap#)"}
        if self._statistic == "percentile":
            columns |= {"part": "SUM(weight# * weight#) / POWER(SUM(weight#), 2)", "middle": "MAX(middle#)"}
        if self._statistic in ("variance", "deviation"):
            within = "LEAST(spread#, POWER(high# - low#, 2) / 4)"
            columns["squares"] = f"SUM({weight} * ({within} + POWER({value} - low#, 2)))"
        # A mean of zeros and one patient's value rests on that patient.
        adds = "least# <> 0 OR most# <> 0" if self._statistic in ("mean", "share") else "value# IS NOT NULL"
        columns["patients"] = f"COUNT(CASE WHEN {adds} THEN {PERSON} END)"
        columns["adding"] = f"SUM(CASE WHEN {adds} THEN h END)"
        if self._statistic == "percentile":
            columns |= {name: f"MAX({name}#)" for name in ("below", "at", "above")}
        return [f"{sql} AS {name}#" for name, sql in columns.items()]

    def shown(self) -> list[str]:
        return [f"{self._typed(self._noisy())} AS f#"]

    def _noisy(self) -> str:
        # Its sign turns with that of the values.
        turned = f"{self._draw('across')} * CASE WHEN lean# < 0 THEN -1 ELSE 1 END"
        across = f"{turned} * (high# - low#)"
        if self._statistic in _TOTALS:
            total = f"total# + ({self._draw('level')} * (low# + high#) + {across}) / 2"
            floor = 1 if self._statistic == "distinct" else self._protection.smallest
            return total if self._statistic == "sum" else f"GREATEST({total}, {floor})"
        if self._statistic in ("mean", "share"):
            mean = f"(total# + {across} * cap#) / weight#"
            return mean if self._statistic == "mean" else f"LEAST(GREATEST({mean}, low#), high#)"
        if self._statistic == "percentile":
            # A patient with many rows, or alone in a gap between the others, decides more of a percentile.
            gap = f"{self._draw('gap')} * ABS(above# - below#) / 3"
            # A long tail does not move a percentile, and noise as wide as the range would drown it.
            width = "LEAST(high# - low#, 2 * middle# + (high# - low#) * part#)"
            return f"LEAST(GREATEST(at#, low#), high#) + {turned} * {width} * part# + {gap}"
        squares = "squares# - weight# * POWER(total# / weight# - low#, 2)"
        noise = f"{self._draw('spread')} * cap# * POWER(high# - low#, 2) / 4"
        variance = f"ABS({squares} + {noise}) / NULLIF(weight# - {int(self._figure.of_sample)}, 0)"
        return variance if self._statistic == "variance" else f"SQRT({variance})"

    def _draw(self, name: str) -> str:
        # The total too, so that a figure gets new noise when one of its values changes.
        asked = ", '/', ".join([f"'{self._figure.seed}'", *self._keys, "CAST(total# AS REAL)"])
        drawn = self._protection.draw_sql(name, "members#, '/', records#", asked, self._dialect)
        if not self._keys:
            return drawn
        # A draw of its own, since the same one at two sizes could be solved for.
        more = self._protection.draw_sql(f"more {name}", "members#, '/', places#", asked, self._dialect)
        return f"({drawn} + SQRT(GREATEST(places# / {FREE_GROUPS}.0 - 1, 0)) * {more})"

    def _typed(self, number: str) -> str:
        figure = self._figure
        if is_temporal(figure.result):
            days = f"TRUNC(({number}) / {_DAY})"
            seconds = f"{number} - {_DAY} * {days}"
            span = f"CAST({days} AS INT) * INTERVAL '1 day' + CAST({seconds} AS INT) * INTERVAL '1 second'"
            start = "" if figure.result == "interval" else "TIMESTAMP '1970-01-01' + "
            return f"CAST({start}{span} AS {figure.result})"
        if figure.discrete and figure.given.endswith(("int", "integer", "boolean")):
            number = f"ROUND({number})"
        else:
            number = f"ROUND(({number}) * 1e9) / 1e9"  # further digits vary with the order of summing
        return f"CAST({number} AS {'DOUBLE' if figure.result.startswith('decimal') else figure.result})"
