"""Has the database count the patients behind each aggregate, and hides what rests on too few."""

from sqlglot import exp

from qa.cohorts.guard.provenance import Kind, Release, argument_of, refuse
from qa.cohorts.guard.session import Table

_OF_MEASURES = (
    exp.Sum,
    exp.Avg,
    exp.Median,
    exp.PercentileCont,
    exp.PercentileDisc,
    exp.Stddev,
    exp.StddevSamp,
    exp.StddevPop,
    exp.Variance,
    exp.VariancePop,
)
# Further out, a percentile is the value of an outlier.
_PERCENTILES = (0.25, 0.75)


def with_counts(release: Release, smallest: int) -> exp.Select:
    """The release with two more columns: its patients, and whether each of its aggregates rests on enough of them."""
    patients = _patients(release)
    tests: list[exp.Expr] = [patients >= smallest]
    for aggregate, kind in release.aggregates:
        if (contributes := _contribution(aggregate, kind)) is None:
            continue
        counted = _patients(release, contributes)
        tests.append(counted >= smallest)
        if kind is Kind.FLAG or isinstance(aggregate, exp.Count | exp.CountIf):
            # Beside a total, a count of nearly everyone is a count of the few others.
            tests.append(exp.not_(exp.paren(patients - counted).between(1, smallest - 1)))
        if kind is Kind.FLAG and (flag := argument_of(aggregate)):
            tests.append(exp.not_(_patients(release, exp.paren(flag).eq(0)).between(1, smallest - 1)))
    select = _standing_alone(release.select)
    return select.select(patients.as_("ccqa_patients"), exp.paren(exp.and_(*tests)).as_("ccqa_enough"))


def shortfalls(release: Release, smallest: int) -> exp.Select:
    """Gives a row if any group of the release is too small."""
    counted = with_counts(release, smallest)
    # The query itself runs apart from this one, and may choose otherwise among groups that tie.
    order = counted.args.get("order")
    if any(map(counted.args.get, ("offset", "qualify", "distinct"))) or (order and _orders_by_all(order)):
        for clause in ("order", "limit", "offset", "qualify", "distinct"):
            counted.set(clause, None)
    elif counted.args.get("limit"):
        counted = counted.order_by("ccqa_enough")
    return exp.select("1").from_(counted.subquery("counted")).where("NOT ccqa_enough").limit(1)


def people_behind(release: Release) -> exp.Select:
    select = _standing_alone(release.select)
    for clause in ("group", "having", "qualify", "order", "limit", "offset", "windows"):
        select.set(clause, None)
    return select.select(release.person.copy(), append=False).distinct()


def hide_small(table: Table, smallest: int) -> tuple[Table, bool]:
    """Drops whole rows, since a rare label can name someone too. No rows and too few look the same."""
    shown = [row for row in table.rows if row[-1]]
    hidden = [row[-2] for row in table.rows if not row[-1]]
    if shown and hidden and (len(hidden) == 1 or set(hidden) == {1} or sum(hidden) < smallest):
        # A total would give the hidden rows back, or a small count of them together.
        shown.remove(min(shown, key=lambda row: row[-2]))
    rows = [row[:-2] for row in shown]
    return Table(table.columns[:-2], rows, table.truncated and bool(rows)), bool(hidden) or not rows


def _contribution(aggregate: exp.Expr, kind: Kind) -> exp.Expr | None:
    """The condition on which a row adds to the aggregate, or None if every row does."""
    argument = argument_of(aggregate)
    whole = aggregate.parent if isinstance(aggregate.parent, exp.WithinGroup) else aggregate
    conditions = [whole.parent.expression.this] if isinstance(whole.parent, exp.Filter) else []
    if isinstance(aggregate, exp.CountIf):
        conditions.append(argument)
    elif isinstance(aggregate, exp.Count):
        conditions += [exp.paren(argument).is_(exp.Null()).not_()] if argument else []
    elif not isinstance(aggregate, _OF_MEASURES) or argument is None:
        refuse(
            "Only counts, sums, means, medians and spreads can be shown. A minimum, maximum or list is one patient's."
        )
    elif kind > Kind.MEASURE:
        refuse("Only stored values, their differences and flags of 0 and one other number can be summed or averaged.")
    elif isinstance(aggregate, exp.PercentileCont | exp.PercentileDisc) and not _is_central(aggregate):
        refuse("Only percentiles from 0.25 to 0.75 can be shown.")
    elif kind is Kind.FLAG or isinstance(aggregate, exp.Sum | exp.Avg):
        conditions.append(exp.paren(argument).neq(0))
    else:
        conditions.append(exp.paren(argument).is_(exp.Null()).not_())
    return exp.and_(*conditions) if conditions else None


def _orders_by_all(order: exp.Order) -> bool:
    return any(isinstance(key.this, exp.Var) for key in order.expressions)


def _is_central(percentile: exp.Expr) -> bool:
    parts = list(percentile.iter_expressions())
    fractions = parts if isinstance(percentile.parent, exp.WithinGroup) else parts[1:]
    low, high = _PERCENTILES
    return len(fractions) == 1 and fractions[0].is_number and low <= float(fractions[0].to_py()) <= high


def _patients(release: Release, condition: exp.Expr | None = None) -> exp.Count:
    person = exp.case().when(condition, release.person) if condition else release.person.copy()
    return exp.Count(this=exp.Distinct(expressions=[person]))


def _standing_alone(select: exp.Select) -> exp.Select:
    """A copy that brings along the WITH queries that it can see."""
    ctes = list(select.ctes)
    node: exp.Expr = select
    while parent := node.parent:
        if isinstance(parent, exp.With):
            ctes = parent.expressions[: node.index] + ctes
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            ctes = parent.ctes + ctes
        node = parent
    alone = select.copy()
    alone.set("with_", exp.With(expressions=[cte.copy() for cte in ctes]) if ctes else None)
    return alone
