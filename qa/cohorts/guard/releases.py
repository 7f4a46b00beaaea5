"""Rewrites each aggregate across patients, so that the rest of the query sees only its protected figures."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import sqlglot
from sqlglot import exp

from qa.cohorts.guard.figures import PERSON, ROWS, Figure, Statistic, figures_sql
from qa.cohorts.guard.noise import Protection
from qa.cohorts.guard.provenance import Kind, Release, argument_of, refuse

# Runs a query, and gives its one row.
Probe = Callable[[exp.Select], list[str]]

_STATISTICS: dict[type[exp.Expr], Statistic] = {
    exp.Sum: "sum",
    exp.Avg: "mean",
    **dict.fromkeys((exp.Median, exp.PercentileCont, exp.PercentileDisc), "percentile"),
    **dict.fromkeys((exp.Stddev, exp.StddevSamp, exp.StddevPop), "deviation"),
    **dict.fromkeys((exp.Variance, exp.VariancePop), "variance"),
}
_COUNTS = ("patients", "count", "distinct")
# Further out, a percentile is the value of an outlier.
_PERCENTILES = (0.25, 0.75)
_GROUPS, _WHOLE = "ccqa_groups", "ccqa_whole"


def verify(release: Release) -> None:
    for aggregate, kind in release.aggregates:
        _figure(aggregate, kind)


def protect(releases: list[Release], protection: Protection, dialect: str, probe: Probe) -> None:
    """In place. A group that is too small goes whole, since a rare label can name someone too."""
    asked = releases[0].select.root().sql(dialect) if releases else ""
    for release in sorted(releases, key=lambda each: -each.select.depth):
        _protect(release, protection, asked, dialect, probe)


def is_grouped(protected: exp.Query) -> bool:
    return any(_named(protected, _GROUPS))


def inner_totals(protected: exp.Query) -> list[exp.Select]:
    """For each aggregate without groups that others are computed from, a query that gives no row if it is hidden."""
    return [_standing_alone(each.this) for each in _named(protected, _WHOLE) if each.parent_select is not protected]


def people_behind(release: Release) -> exp.Select:
    return _rows_of(_standing_alone(release.select), [release.person.copy()]).distinct()


def people_behind_protected(protected: exp.Query) -> list[exp.Select]:
    selects = (each.this for each in _named(protected, ROWS))
    return [people_behind(Release(select, select.expressions[0].this)) for select in selects]


def _protect(release: Release, protection: Protection, asked: str, dialect: str, probe: Probe) -> None:
    select = release.select
    keys = _keys(select)
    aggregates = {_whole(aggregate): (aggregate, kind) for aggregate, kind in release.aggregates}
    figures = [_figure(aggregate, kind) for aggregate, kind in aggregates.values()]
    types = _types(select, [each for each, _ in aggregates.values()], figures, probe)
    columns = [release.person.as_(PERSON), *(exp.alias_(key, f"k{number}") for number, key in enumerate(keys))]
    for number, (whole, (aggregate, _)) in enumerate(aggregates.items()):
        given, result = types.get(number, ("bigint", "bigint"))
        if given.startswith(("text", "char", "varchar")):
            refuse("Only numbers, dates and lengths of time can be summed or averaged.")
        seed = protection.seed(asked, select.sql(dialect), whole.sql(dialect))
        figures[number] = replace(figures[number], seed=seed, given=given, result=result)
        columns.append(exp.alias_(_added(aggregate, figures[number].statistic), f"x{number}"))
    source = sqlglot.parse_one(figures_sql(len(keys), figures, protection, dialect), read=dialect)
    rows = _rows_of(select.copy(), columns)
    rows.set("with_", None)
    next(each for each in source.find_all(exp.Table) if each.name == ROWS).replace(rows.subquery(ROWS, copy=False))

    alias = _GROUPS if keys else _WHOLE
    names = {key: f"k{n}" for n, key in enumerate(keys)} | {whole: f"f{n}" for n, whole in enumerate(aggregates)}
    having = select.args.get("having")
    for clause in ("from_", "joins", "where", "group", "having"):
        select.set(clause, None)
    select.set("where", exp.Where(this=having.this) if having else None)
    _substitute(select, {node: exp.column(name, alias) for node, name in names.items()})
    select.set("from_", exp.From(this=source.subquery(alias, copy=False)))


def _keys(select: exp.Select) -> list[exp.Expr]:
    listed = [key.unnest() for key in group.expressions] if (group := select.args.get("group")) else []
    keys = [each for key in listed for each in (key.expressions if isinstance(key, exp.Tuple) else [key])]
    # A bare number is the place of an output that is constant.
    keys = [select.expressions[key.to_py() - 1].unalias() if key.is_int else key for key in keys]
    return [(key.parent if isinstance(key, exp.Select) and key.parent else key).copy() for key in dict.fromkeys(keys)]


def _substitute(select: exp.Select, columns: dict[exp.Expr, exp.Column]) -> None:
    """Whatever this misses names a table that the query no longer reads, so the query fails."""
    found = []
    stack = [part for part in select.iter_expressions() if not isinstance(part, exp.With)]
    while stack:
        node = stack.pop()
        if node in columns and node.find(exp.Column, exp.AggFunc) and not _is_anothers(node, select):
            found.append((node, columns[node]))
        else:
            stack.extend(node.iter_expressions())
    for node, column in found:
        node.replace(column.copy())


def _is_anothers(node: exp.Expr, select: exp.Select) -> bool:
    """Whether it only looks like the select's own, being a subquery's aggregate, of its tables, or a window's."""
    if isinstance((whole := _whole(node)).parent, exp.Window) and whole.arg_key == "this":
        return True
    inner, tables = node.parent_select, {column.table for column in node.find_all(exp.Column)}
    while inner is not None and inner is not select:
        sources = filter(None, [inner.args.get("from_"), *inner.args.get("joins", [])])
        if node.find(exp.AggFunc) or tables & {source.this.alias_or_name for source in sources}:
            return True
        inner = inner.parent_select
    return False


def _figure(aggregate: exp.Expr, kind: Kind) -> Figure:
    distinct = isinstance(aggregate.this, exp.Distinct)
    if isinstance(aggregate, exp.Count | exp.CountIf):
        return Figure(("patients" if kind is Kind.PERSON else "distinct") if distinct else "count", "")
    if not (statistic := _STATISTICS.get(type(aggregate))) or argument_of(aggregate) is None:
        refuse(
            "Only counts, sums, means, medians and spreads can be shown. A minimum, maximum or list is one patient's."
        )
    if kind > Kind.MEASURE:
        refuse("Only stored values, their differences and flags of 0 and one other number can be summed or averaged.")
    if distinct:
        refuse("Of distinct values, only the count can be shown.")
    within = aggregate.parent.expression if isinstance(aggregate.parent, exp.WithinGroup) else None
    return Figure(
        "share" if statistic == "mean" and kind is Kind.FLAG else statistic,
        "",
        discrete=isinstance(aggregate, exp.Sum | exp.PercentileDisc),
        of_sample=not isinstance(aggregate, exp.StddevPop | exp.VariancePop),
        fraction=_fraction(aggregate) if isinstance(aggregate, exp.PercentileCont | exp.PercentileDisc) else 0.5,
        descending=bool(within and within.expressions[0].args.get("desc")),
    )


def _fraction(percentile: exp.Expr) -> float:
    parts = list(percentile.iter_expressions())
    fractions = parts if isinstance(percentile.parent, exp.WithinGroup) else parts[1:]
    low, high = _PERCENTILES
    if len(fractions) != 1 or not fractions[0].is_number or not low <= float(fractions[0].to_py()) <= high:
        refuse("Only percentiles from 0.25 to 0.75 can be shown.")
    return float(fractions[0].to_py())


def _whole(aggregate: exp.Expr) -> exp.Expr:
    """With its WITHIN GROUP and its FILTER."""
    while isinstance(aggregate.parent, exp.Filter | exp.WithinGroup) and aggregate.arg_key == "this":
        aggregate = aggregate.parent
    return aggregate


def _added(aggregate: exp.Expr, statistic: Statistic) -> exp.Expr:
    """What a row adds to the aggregate."""
    argument, whole = argument_of(aggregate), _whole(aggregate)
    conditions = [whole.expression.this] if isinstance(whole, exp.Filter) else []
    if argument is None or statistic in ("patients", "count"):
        if argument is not None:
            is_test = isinstance(aggregate, exp.CountIf)
            conditions.append(argument if is_test else exp.paren(argument).is_(exp.Null()).not_())
        argument = exp.Literal.number(1)
    return exp.case().when(exp.and_(*conditions), argument) if conditions else argument.copy()


def _types(
    select: exp.Select, aggregates: list[exp.Expr], figures: list[Figure], probe: Probe
) -> dict[int, tuple[str, str]]:
    """Of the argument and the result of each aggregate that is no count, by its number. No row is read."""
    numbers = [number for number, figure in enumerate(figures) if figure.statistic not in _COUNTS]
    if not numbers:
        return {}
    parts = [part for n in numbers for part in (exp.Min(this=_added(aggregates[n], "sum")), _whole(aggregates[n]))]
    named = [exp.cast(exp.Anonymous(this="pg_typeof", expressions=[part.copy()]), "text") for part in parts]
    types = probe(_rows_of(_standing_alone(select), named).where("FALSE", append=False))
    return {number: (types[2 * place], types[2 * place + 1]) for place, number in enumerate(numbers)}


def _rows_of(select: exp.Select, columns: list[exp.Expr]) -> exp.Select:
    for clause in ("group", "having", "qualify", "order", "limit", "offset", "windows", "distinct"):
        select.set(clause, None)
    return select.select(*columns, append=False, copy=False)


def _named(tree: exp.Query, alias: str) -> Iterator[exp.Subquery]:
    return (each for each in tree.find_all(exp.Subquery) if each.alias == alias)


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
