"""Writes the measures that follow patients through time: incidence, prevalence, time to an event, and sequences.

Each first makes a row for a patient, so that the guard can protect the counts. The rest is computed from those.
"""

import sqlglot

from qa.cohorts.cdm.schema import EVENTS
from qa.cohorts.generation.composing.parts import OVER_TIME, Event, Group, Plan
from qa.cohorts.generation.composing.sql import PERIODS, Writer
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, EVENT_TABLES

_MONTH = 30.4375
_INGREDIENTS = (
    "(SELECT a.descendant_concept_id, i.concept_name FROM concept_ancestor a JOIN concept i "
    "ON i.concept_id = a.ancestor_concept_id WHERE i.concept_class_id = 'Ingredient')"
)
UNORDERED = "Order not known: a treatment has no date"


def write_sql(plan: Plan) -> str:
    if plan.measure not in OVER_TIME:
        return sqlglot.transpile(Writer(plan).query(), read="postgres", pretty=True, max_text_width=110)[0]
    sql = getattr(_FollowingWriter(plan), plan.measure)()
    return sqlglot.transpile(sql, read="postgres", write="postgres", pretty=True, max_text_width=110)[0]


class _FollowingWriter(Writer):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._study = plan.study
        self._with = "WITH "
        self._by_year = plan.splits_years
        groups = [self._group(group) for group in plan.groups]
        self._names = [name for _, name in groups]
        self._values = [value for value, _ in groups]
        # Each ends with a comma, or is empty.
        self._selected = "".join(f"{value} AS {name}, " for value, name in groups)
        self._by = "".join(f"{name}, " for name in self._names)

    def incidence(self) -> str:
        origin, ends = self._follow_up()
        first, last = self._window()
        since = _greatest([origin, *first[:1]])
        if not self._focus:  # so that a case is not one again in a later observation period
            opens = _greatest(["once.opens", *first[:1]])
            since = (
                f"(SELECT MIN({opens}) FROM observed once "
                f"WHERE once.person_id = p.person_id AND {opens} <= once.closes)"
            )
        happened = self._happened(since)
        followed = self._patients(
            f"{_greatest([origin, *first])} AS entered, {_least([*ends, *last])} AS ended, {happened} AS happened"
        )
        cases, years = "COUNT(*) FILTER (WHERE happened <= ended)", "SUM(LEAST(happened, ended) - entered + 1) / 365.25"
        return (
            f"{self._with}followed AS ({followed}) SELECT {self._by}{cases} AS cases, {years} AS person_years, "
            f"{self._plan.per}.0 * {cases} / ({years}) AS per_{self._plan.per}_person_years FROM followed "
            f"WHERE entered <= ended AND (happened IS NULL OR happened >= entered){self._grouping()}"
        )

    def prevalence(self) -> str:
        origin, ends = self._follow_up()
        first, last = self._window()
        self._conditions.append(f"{_greatest([origin, *first])} <= {_least([*ends, *last])}")
        since = [] if self._study.cumulative else [*first, *[origin] * bool(self._focus)]
        found = []
        for event in self._outcomes():
            alias = self._alias(event.table)
            start = f"{alias}.{EVENT_TABLES[event.table].start}"
            limits = [*(f"{start} >= {day}" for day in since), *(f"{start} <= {day}" for day in last)]
            found.append(f"EXISTS (SELECT 1 {self._records(event, alias, *limits)})")
            if limits:
                self._require_dates(event, alias)
        followed = self._patients(f"CASE WHEN {' OR '.join(found)} THEN 1 ELSE 0 END AS affected")
        name = "percent" if self._plan.per == 100 else f"per_{self._plan.per}"
        cases = "COUNT(*) FILTER (WHERE affected = 1)"
        return (
            # An age group holds several years of a patient.
            f"{self._with}followed AS ({followed}), once AS (SELECT {self._by}person_id, MAX(affected) AS affected "
            f"FROM followed GROUP BY {self._by}person_id) SELECT {self._by}{cases} AS cases, COUNT(*) AS patients, "
            f"{self._plan.per}.0 * {cases} / NULLIF(GREATEST({cases}, COUNT(*)), 0) AS {name} "
            f"FROM once{self._grouping()}"
        )

    def survival(self) -> str:
        origin, ends = self._follow_up()
        first, last = self._window()
        self._conditions += [f"{self._column('start')} >= {day}" for day in first]
        dates = self._patients(
            f"{origin} AS entered, {_least([*ends, *last])} AS ended, {self._happened(origin)} AS happened"
        )
        order = f"({self._partition()}ORDER BY months)"
        curve = (
            f"SELECT {self._by}months, at_risk, events, "
            f"EXP(SUM(LN(GREATEST(1 - 1.0 * events / at_risk, 0.000000001))) OVER {order}) AS free, "
            # Greenwood's, of the logarithm. A curve that has reached 0 has none.
            f"CASE WHEN events < at_risk THEN SQRT(SUM(1.0 * events / at_risk / NULLIF(at_risk - events, 0)) "
            f"OVER {order}) END AS error FROM steps WHERE at_risk > 0 AND months <= {12 * self._study.horizon}"
        )
        shares = {
            "percent_event_free": "free",
            "low_95": "free * EXP(-1.96 * error)",
            "high_95": "CASE WHEN error IS NOT NULL THEN LEAST(free * EXP(1.96 * error), 1) END",
        }
        return (
            f"{self._with}dates AS ({dates}), followed AS (SELECT person_id, {self._by}"
            "LEAST(happened, ended) - entered AS days, COALESCE(happened <= ended, FALSE) AS reached FROM dates "
            "WHERE entered <= ended AND (happened IS NULL OR happened >= entered)), "
            f"{self._life_table(order) if self._study.step else self._each_day()}, curve AS ({curve}) "
            f"SELECT {self._by}CAST(months AS DECIMAL(7, 2)) AS months, at_risk, events, "
            + ", ".join(f"CAST(100 * {share} AS DECIMAL(5, 2)) AS {name}" for name, share in shares.items())
            + f" FROM curve ORDER BY {self._by}months"
        )

    def sequences(self) -> str:
        assert self._plan.focus
        kind, concept = self._plan.focus.table, self._column("concept")
        if kind == "Line":  # which are in order already, and may repeat
            label, order, apart = concept, f"{self._focus}.line_order", [f"{self._focus}.line_order"]
        else:
            label, order, apart = self._concept_name(), self._column("start"), []
        if kind.startswith("Drug"):
            self._joins.append(f"LEFT JOIN {_INGREDIENTS} ingredient ON ingredient.descendant_concept_id = {concept}")
            label = f"COALESCE(ingredient.concept_name, {label})"
        starts = self._patients(f"{label} AS treatment, MIN({order}) AS began", distinct=False)
        top = f" LIMIT {self._plan.top}" if self._plan.top else ""
        return (
            f"WITH starts AS ({starts} GROUP BY {', '.join(['p.person_id', *self._values, label, *apart])}), "
            f"steps AS (SELECT person_id, {self._by}STRING_AGG(treatment, ' + ' ORDER BY treatment) AS step, "
            f"ROW_NUMBER() OVER (PARTITION BY {self._by}person_id ORDER BY began NULLS FIRST) AS place, began "
            f"FROM starts GROUP BY person_id, {self._by}began), "
            f"paths AS (SELECT person_id, {self._by}CASE WHEN COUNT(began) < COUNT(*) THEN '{UNORDERED}' "
            "ELSE STRING_AGG(step, ' → ' ORDER BY place) END AS treatments FROM steps "
            f"WHERE place <= {self._study.depth} GROUP BY {self._by}person_id) "
            f"SELECT {self._by}treatments, COUNT(*) AS patients FROM paths GROUP BY {self._by}treatments "
            f"ORDER BY patients DESC, {self._by}treatments{top}"
        )

    def _each_day(self) -> str:
        return (
            f"counted AS (SELECT {self._by}days, COUNT(*) FILTER (WHERE reached) AS events, COUNT(*) AS leaving "
            f"FROM followed GROUP BY {self._by}days), steps AS (SELECT {self._by}days / {_MONTH} AS months, events, "
            f"SUM(leaving) OVER ({self._partition()}ORDER BY days DESC) AS at_risk FROM counted)"
        )

    def _life_table(self, order: str) -> str:
        """Its totals are sums of blocks of 1, 2, 4… steps, as in a Fenwick tree, so a patient is in only a few figures.

        Running totals would hold a patient in every step, and the difference of two curves would average their noise
        away. A step is missing if one of its blocks is hidden, and its events are then in the next that is there.
        """

        def before(total: str) -> str:
            return f"COALESCE(LAG({total}) OVER {order}, 0)"

        def past(months: str) -> str:
            return f"({months} = 0 OR days > ({months}) * {_MONTH})"

        step, last = self._study.step, 12 * self._study.horizon // self._study.step
        # The last is one block, so that a figure such as five-year survival does not hang on the events of one step.
        cuts = ", ".join(f"({n * step}, {(n & -n if n < last else n) * step})" for n in range(1, last + 1))
        leaves = f"{past('months - width')} AND days <= months * {_MONTH}"
        return (
            f"cuts AS (SELECT months, width FROM (VALUES {cuts}) AS listed(months, width)), "
            f"blocks AS (SELECT {self._by}months AS ends, width AS covers, COUNT(*) AS patients, "
            f"COUNT(*) FILTER (WHERE reached AND {leaves}) AS events, COUNT(*) FILTER (WHERE {leaves}) AS leaving "
            f"FROM followed CROSS JOIN cuts GROUP BY {self._by}months, width "
            # It ends the curve where the guard finds too few patients left.
            f"HAVING COUNT(*) FILTER (WHERE {past(f'months - {step}')}) > 0), "
            f"counted AS (SELECT {self._by}months, MAX(patients) AS patients, SUM(events) AS so_far, "
            "SUM(leaving - events) AS lost FROM cuts "
            "JOIN blocks ON ends <= months AND months < ends + covers AND covers >= width "
            f"GROUP BY {self._by}months HAVING SUM(covers) = months), "
            # Noise must not make a total run backwards.
            f"totals AS (SELECT {self._by}months, FIRST_VALUE(patients) OVER {order} AS patients, "
            f"MAX(so_far) OVER {order} AS so_far, GREATEST(MAX(lost) OVER {order}, 0) AS lost FROM counted), "
            f"noisy AS (SELECT {self._by}months, so_far - {before('so_far')} AS events, "
            # Those who are lost within a step are at risk for half of it.
            f"patients - {before('so_far')} - (lost + {before('lost')}) / 2.0 AS at_risk FROM totals), "
            f"steps AS (SELECT {self._by}months, events, GREATEST(at_risk, events) AS at_risk FROM noisy "
            "WHERE at_risk > 0)"
        )

    def _follow_up(self) -> tuple[str, list[str]]:
        """The first day on which a patient is at risk, and the days that end it."""
        (origin, ends), study = self._observed(), self._study
        ends += [f"{origin} + {study.risk_until}"] * (study.risk_until is not None)
        return f"({origin} + {study.risk_from})" if study.risk_from else origin, ends

    def _observed(self) -> tuple[str, list[str]]:
        died = "(SELECT MIN(died.death_date) FROM death died WHERE died.person_id = p.person_id)"
        index = super()._column("start") if self._focus else ""
        self._conditions += [f"{index} IS NOT NULL"] if index else []
        if self._study.follow_up == "record":
            last = f"(SELECT MAX(told.last_entry) FROM {EVENTS} told WHERE told.person_id = p.person_id)"
            self._conditions.append(f"{last} IS NOT NULL")
            # Nearly every death comes after the last entry, so stopping there would find none.
            counts_deaths = any(each.table == "Death" for each in self._outcomes())
            return index, [f"COALESCE({died}, {last})"] if counts_deaths else [last, died]
        self._with += PERIODS.format(washout=f" + {self._study.washout}" * bool(self._study.washout)) + ", "
        self._joins.append("JOIN observed seen ON seen.person_id = p.person_id")
        self._conditions += [f"{index} BETWEEN seen.opens AND seen.closes"] if index else []
        return index or "seen.opens", ["seen.closes", died]

    def _window(self) -> tuple[list[str], list[str]]:
        """The days that the study, and then a row's year, begin and end on."""
        if not (period := self._study.period):
            return [], []
        first, last = ([f"DATE '{day}'"] if day else [] for day in (period.first, period.last))
        if not (self._by_year and period.first and period.last):
            return first, last
        years = ", ".join(f"({year})" for year in range(period.first.year, period.last.year + 1))
        self._joins.append(f"CROSS JOIN (VALUES {years}) AS calendar(each_year)")
        return [*first, "MAKE_DATE(calendar.each_year, 1, 1)"], [*last, "MAKE_DATE(calendar.each_year, 12, 31)"]

    def _happened(self, origin: str) -> str:
        """The outcome's date. If that is before `origin`, the patient is not at risk."""
        focus, dates = self._plan.focus, []
        for event in self._outcomes():
            alias = self._alias(event.table)
            start = f"{alias}.{EVENT_TABLES[event.table].start}"
            later = [] if self._study.first_ever else [f"{start} >= {origin}"]
            if focus and event.is_same_as(focus):
                later.append(f"{start} > {super()._column('start')}")
            dates.append(f"(SELECT MIN({start}) {self._records(event, alias, *later)})")
            self._require_dates(event, alias)
        return _least(dates)

    def _require_dates(self, event: Event, alias: str) -> None:
        if event.table in ABSTRACTED_EVENTS:
            undated = self._records(event, alias, f"{alias}.{EVENT_TABLES[event.table].start} IS NULL")
            self._conditions.append(f"NOT EXISTS (SELECT 1 {undated})")

    def _outcomes(self) -> list[Event]:
        return [each for each in self._plan.outcomes if isinstance(each, Event)]

    def _patients(self, columns: str, distinct: bool = True) -> str:
        """An answer that is joined has a row for each tumour."""
        self._conditions += self._all(self._plan.cohort)
        return "\n".join([f"SELECT {'DISTINCT ' * distinct}p.person_id, {self._selected}{columns}", *self._source()])

    def _group(self, group: Group) -> tuple[str, str]:
        return ("calendar.each_year", "year") if self._by_year and group.by == "year" else super()._group(group)

    def _column(self, role: str) -> str:
        return "MAKE_DATE(calendar.each_year, 1, 1)" if self._by_year and role == "start" else super()._column(role)

    def _grouping(self) -> str:
        return "".join(f" {clause} {', '.join(self._names)}" for clause in ("GROUP BY", "ORDER BY") if self._names)

    def _partition(self) -> str:
        return f"PARTITION BY {', '.join(self._names)} " if self._names else ""


def _greatest(days: list[str]) -> str:
    return days[0] if len(days) == 1 else f"GREATEST({', '.join(days)})"


def _least(days: list[str]) -> str:
    """On both databases it passes over what is NULL."""
    return days[0] if len(days) == 1 else f"LEAST({', '.join(days)})"
