"""Proves whose data each row of a query holds.

A relation is public, or else each of its rows comes from one patient and carries that patient's id. The only way from
the second kind to the first is a release: an aggregate across patients, which `releases` then protects.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from sqlglot import exp

from ccqa_core.messages import Message
from qa.cohorts.cdm.schema import PUBLIC_TABLES, Schema, identifies
from qa.cohorts.errors import Rejected
from qa.cohorts.guard.checks import is_cte


class Kind(IntEnum):
    """What a value is, from the most harmless on."""

    CONSTANT = 0
    FLAG = 1  # 0, or one other number
    MEASURE = 2  # a stored value, or sums and differences of those
    DERIVED = 3  # anything else, which might weight one patient above the others
    IDENTIFIER = 4
    PERSON = 5


@dataclass(frozen=True)
class Relation:
    personal: bool
    columns: list[tuple[str, Kind]]

    @property
    def person_index(self) -> int | None:
        return next((i for i, (_, kind) in enumerate(self.columns) if kind is Kind.PERSON), None)


@dataclass(frozen=True)
class Release:
    select: exp.Select
    person: exp.Column
    aggregates: list[tuple[exp.Expr, Kind]] = field(default_factory=list)


Sources = dict[str, Relation]

_KEEPS_MEASURE = (
    *(exp.Add, exp.Sub, exp.Neg, exp.Round, exp.Floor, exp.Coalesce, exp.Min, exp.Max, exp.Avg, exp.Sum),
    *(exp.Least, exp.Greatest),
    # The listed functions that sqlglot has no class for are all of dates, like age.
    *(exp.Extract, exp.Year, exp.DateDiff, exp.DateFromParts, exp.Anonymous),
)
_READERS = (exp.From, exp.Join)
# Added to a subquery that drops person_id, so that its patients can still be counted.
_CARRIED = "ccqa_person"
_TRANSPARENT = (exp.Alias, exp.Paren, exp.Ordered, exp.Cast, exp.Where, exp.Having, exp.Qualify)


def refuse(reason: str) -> NoReturn:
    raise Rejected("privacy", reason)


class Provenance:
    """With `naming`, identifiers may be used freely: that is for finding whose rows a permitted query shows."""

    def __init__(self, tree: exp.Query, schema: Schema, *, naming: bool = False) -> None:
        self._schema, self._tree, self._naming = schema, tree, naming
        self._ctes = {cte.alias: cte for cte in tree.find_all(exp.CTE)}
        self._known: dict[int, Relation] = {}
        self.releases: list[Release] = []
        self.result = self._relation(tree, {})

    def _relation(self, node: exp.Expr, outer: Sources) -> Relation:
        # An aggregate's argument is traced twice, which would double the work with every subquery nested in it.
        if id(node) not in self._known:
            self._known[id(node)] = self._traced(node, outer)
        return self._known[id(node)]

    def _traced(self, node: exp.Expr, outer: Sources) -> Relation:
        if node.args.get("joins") and not isinstance(node, exp.Select):
            refuse("Write joins one after another, without brackets.")
        if isinstance(node, exp.Table):
            return self._table(node)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.Values) and not node.find(exp.Column, exp.Select):
            return Relation(False, [(name, Kind.MEASURE) for name in node.alias_column_names])
        if not isinstance(node, exp.Subquery | exp.SetOperation):
            refuse("Only tables and subqueries can be verified.")
        relation = self._relation(node.this, outer)
        if isinstance(node, exp.SetOperation):
            relation = _combined(node, relation, self._relation(node.expression, outer))
        for clause in filter(None, map(node.args.get, ("order", "limit", "offset"))):
            if clause.find(exp.Select) or (relation.personal and not (self._naming and node is self._tree)):
                refuse("Patients cannot be picked by ORDER BY and LIMIT.")
        return _renamed(relation, node.alias_column_names)

    def _table(self, table: exp.Table) -> Relation:
        name = table.name
        if is_cte(table):
            cte = self._ctes[name]
            return _renamed(_renamed(self._relation(cte.this, {}), cte.alias_column_names), table.alias_column_names)
        columns = self._schema.tables[name]
        if name in PUBLIC_TABLES:
            return Relation(False, [(column, Kind.DERIVED) for column in columns])
        if not (person := self._schema.person_column(name)):
            refuse(f"The table {name} does not say whose its rows are, so it is closed.")
        kinds = {column: Kind.IDENTIFIER if identifies(name, column) else Kind.MEASURE for column in columns}
        return Relation(True, list((kinds | {person: Kind.PERSON}).items()))

    def _select(self, select: exp.Select, outer: Sources) -> Relation:
        own, person = self._sources(select)
        sources = outer | own
        # Tied to the patient of the row outside it, all that it reads is that one patient's.
        tied = person is not None and _ties(_conditions(select), own, {a: outer[a] for a in outer if a not in own})
        group = select.args.get("group")
        keys = group.expressions if group else []
        aggregates = [node for node in _own_nodes(select) if _is_aggregate(node)]
        if person and group and (group.args.get("all") or group.find(exp.Rollup, exp.Cube, exp.GroupingSets)):
            refuse("Name the columns to group by. Subtotals would give hidden counts away.")
        across = person is not None and not tied
        releasing = across and bool(aggregates or group) and not any(_is_person(key, own) for key in keys)
        if releasing:
            assert person
            sources = own
            if any(self._kind(key, own) >= Kind.IDENTIFIER for key in keys):
                refuse("Results cannot be grouped by an identifier.")
            arguments = [(each, self._argument_kind(each, own)) for each in aggregates]
            self.releases.append(Release(select, person, arguments))
        elif across:
            self._require_rows_apart(select, own)
        for aggregate in aggregates:
            # SQL would compute it in the outer query, where it has not been checked.
            if (tables := {column.table for column in aggregate.find_all(exp.Column)}) and not tables & set(own):
                refuse("An aggregate must be of the columns of its own query.")
        columns = [(output.alias_or_name, self._kind(output, sources)) for output in select.expressions]
        self._check_clauses(select, sources, dict(columns))
        if releasing and any(kind >= Kind.IDENTIFIER for _, kind in columns):
            refuse("The result would show an identifier.")
        if person and across and not releasing and _may_widen(select) and Kind.PERSON not in dict(columns).values():
            select.append("expressions", next((key for key in keys if _is_person(key, own)), person).as_(_CARRIED))
            columns.append((_CARRIED, Kind.PERSON))
        return Relation(across and not releasing, [(n, Kind.DERIVED) for n, _ in columns] if releasing else columns)

    def _sources(self, select: exp.Select) -> tuple[Sources, exp.Column | None]:
        own: Sources = {}
        person = None
        for clause in filter(None, [select.args.get("from_"), *select.args.get("joins", [])]):
            source = clause.this
            relation = self._relation(source, {})
            alias = source.alias_or_name
            if alias in own or len(dict(relation.columns)) < len(relation.columns):
                refuse("Give each table and each column of a subquery a name of its own.")
            if relation.personal:
                if (index := relation.person_index) is None:
                    refuse("A subquery over patients must keep person_id, so that they can be counted.")
                conditions = [*_conjuncts(clause.args.get("on")), *_conditions(select)]
                if person and not _ties(conditions, {alias: relation}, own):
                    refuse("Tables of patients must be joined on person_id.")
                person = person or exp.column(relation.columns[index][0], alias, quoted=True)
            own[alias] = relation
        odd = (
            j for j in select.args.get("joins", []) if j.side in ("RIGHT", "FULL") or j.method or j.args.get("using")
        )
        if person and any(odd):
            refuse("Only inner and left joins can be verified.")
        return own, person

    def _require_rows_apart(self, select: exp.Select, own: Sources) -> None:
        if (select.args.get("limit") or select.args.get("offset")) and not (self._naming and select is self._tree):
            refuse("Patients cannot be picked by ORDER BY and LIMIT.")
        partitions = [n.args.get("partition_by") or [] for n in _own_nodes(select) if isinstance(n, exp.Window)]
        if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
            partitions.append(on.expressions)
        if not all(any(_is_person(key, own) for key in keys) for keys in partitions):
            refuse("A window over patients' rows must be partitioned by person_id.")

    def _check_clauses(self, select: exp.Select, sources: Sources, outputs: dict[str, Kind]) -> None:
        sources = sources | {"": Relation(False, list(outputs.items()))}
        conditions = [join.args.get("on") for join in select.args.get("joins", [])]
        for condition in filter(None, [*conditions, *map(select.args.get, ("where", "having", "qualify"))]):
            self._plain(condition, sources)
        clauses = [*map(select.args.get, ("group", "order", "limit", "offset", "distinct"))]
        for clause in filter(None, [*clauses, *select.args.get("windows", [])]):
            for part in clause.iter_expressions():
                self._kind(part, sources)

    def _argument_kind(self, aggregate: exp.Expr, sources: Sources) -> Kind:
        argument = argument_of(aggregate)
        kind = Kind.CONSTANT if argument is None else self._kind(argument, sources)
        if kind is Kind.DERIVED and isinstance(argument, exp.Case) and len(branches := argument.args["ifs"]) == 1:
            # The older way to write FILTER.
            otherwise = argument.args.get("default") or exp.Null()
            if isinstance(otherwise, exp.Null) or (isinstance(aggregate, exp.Sum) and _is_zero(otherwise)):
                return max(self._kind(branches[0].args["true"], sources), Kind.MEASURE)
        return kind

    def _plain(self, node: exp.Expr, sources: Sources) -> Kind:
        kind = self._kind(node, sources)
        if kind >= Kind.IDENTIFIER and not self._naming:
            name = (node.find(exp.Column) or node).name
            refuse(Message("{column} can identify a patient, so it may only be joined on and counted.", column=name))
        return min(kind, Kind.DERIVED)

    def _kind(self, node: exp.Expr, sources: Sources) -> Kind:
        if isinstance(node, exp.Column):
            kind = dict(sources[node.table].columns).get(node.name) if node.table in sources else None
            return refuse(f"{node.name} cannot be traced to a table of its own query.") if kind is None else kind
        if isinstance(node, exp.Query):
            relation = self._relation(node, sources)
            if relation.personal:
                refuse("A subquery over patients must be tied to the outer query by person_id.")
            return min(max(Kind.MEASURE, *(kind for _, kind in relation.columns)), Kind.IDENTIFIER)
        if isinstance(node, exp.Exists):
            self._kind(node.this, sources)
            return Kind.DERIVED
        if isinstance(node, exp.In) and (query := node.args.get("query")) and _is_person(node.this, sources):
            if [kind for _, kind in self._relation(query, sources).columns] != [Kind.PERSON]:
                refuse("person_id can identify a patient, so it may only be joined on and counted.")
            return Kind.DERIVED
        if isinstance(node, _TRANSPARENT):
            kind = self._kind(node.this, sources)
            if isinstance(node, exp.Cast) and _is_test(node.this) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
                return Kind.FLAG
            return min(kind, Kind.IDENTIFIER) if isinstance(node, exp.Cast) else kind
        return self._computed(node, sources)

    def _computed(self, node: exp.Expr, sources: Sources) -> Kind:
        parts = list(node.iter_expressions())
        if isinstance(node, exp.Case):
            tests = [node.this, *(branch.this for branch in node.args["ifs"])]
            for test in filter(None, tests):
                self._plain(test, sources)
            results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default") or exp.Null()]
            numbers = [result for result in results if not isinstance(result, exp.Null)]
            if all(each.is_number for each in numbers) and len({each.to_py() for each in numbers} - {0}) <= 1:
                return Kind.FLAG
            return min(max(Kind.DERIVED, *(self._kind(result, sources) for result in results)), Kind.IDENTIFIER)
        if isinstance(node, exp.Count):
            self._argument_kind(node, sources)
            return Kind.MEASURE
        if isinstance(node, exp.Window | exp.Order | exp.Tuple):
            kinds = [self._kind(part, sources) for part in parts]
            passed_on = kinds[:1] if isinstance(node, exp.Window) else kinds
            return min(max([Kind.MEASURE, *passed_on]), Kind.IDENTIFIER)
        if isinstance(node, exp.EQ | exp.NEQ | exp.Is) and all(isinstance(p, exp.Column | exp.Null) for p in parts):
            columns = [part for part in parts if isinstance(part, exp.Column)]
            if all(self._kind(column, sources) >= Kind.IDENTIFIER for column in columns):
                return Kind.DERIVED
        kinds = [self._plain(part, sources) for part in parts]
        worst = max(kinds, default=Kind.CONSTANT)
        if worst is Kind.CONSTANT or (worst is Kind.FLAG and isinstance(node, exp.Max | exp.Min)):
            return worst
        if isinstance(node, exp.Coalesce) and kinds == [Kind.FLAG, Kind.CONSTANT] and _is_zero(parts[1]):
            return Kind.FLAG
        scaled = isinstance(node, exp.Mul | exp.Div) and Kind.CONSTANT in (kinds if node.key == "mul" else kinds[1:])
        keeps = (scaled or isinstance(node, _KEEPS_MEASURE)) and Kind.FLAG not in kinds
        return worst if keeps else Kind.DERIVED


def argument_of(aggregate: exp.Expr) -> exp.Expr | None:
    """None for COUNT(*)."""
    if isinstance(aggregate.parent, exp.WithinGroup):
        return aggregate.parent.expression.expressions[0].this
    argument = aggregate.this
    if isinstance(argument, exp.Distinct):
        if len(argument.expressions) > 1:
            refuse("DISTINCT in an aggregate takes one value.")
        return argument.expressions[0]
    return None if isinstance(argument, exp.Star) else argument


def _is_zero(node: exp.Expr) -> bool:
    return node.is_number and node.to_py() == 0


def _is_test(node: exp.Expr) -> bool:
    return isinstance(node.unnest(), exp.Predicate | exp.Connector | exp.Not)


def _may_widen(select: exp.Select) -> bool:
    """Whether one more column would change nothing for the queries that read it, whose stars are spelt out."""
    parent = select.parent
    in_from = isinstance(parent, exp.Subquery) and parent.arg_key == "this" and isinstance(parent.parent, _READERS)
    return (in_from or isinstance(parent, exp.CTE)) and not select.args.get("distinct")


def _own_nodes(select: exp.Select) -> Iterator[exp.Expr]:
    return select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query | exp.With))


def _is_aggregate(node: exp.Expr) -> bool:
    whole = node
    while isinstance(whole.parent, exp.Filter | exp.WithinGroup) and whole.arg_key == "this":
        whole = whole.parent
    return isinstance(node, exp.AggFunc) and not (isinstance(whole.parent, exp.Window) and whole.arg_key == "this")


def _conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if condition is None:
        return []
    condition = condition.unnest()
    return (
        [*_conjuncts(condition.left), *_conjuncts(condition.right)] if isinstance(condition, exp.And) else [condition]
    )


def _conditions(select: exp.Select) -> list[exp.Expr]:
    return _conjuncts(where.this) if (where := select.args.get("where")) else []


def _is_person(node: exp.Expr, sources: Sources) -> bool:
    found = isinstance(node, exp.Column) and sources.get(node.table)
    return bool(found and (node.name, Kind.PERSON) in found.columns)


def _ties(conditions: list[exp.Expr], these: Sources, those: Sources) -> bool:
    pairs = [(each.left, each.right) for each in conditions if isinstance(each, exp.EQ)]
    return any(_is_person(a, these) and _is_person(b, those) for pair in pairs for a, b in (pair, pair[::-1]))


def _renamed(relation: Relation, names: list[str]) -> Relation:
    renamed = [(name, kind) for name, (_, kind) in zip(names, relation.columns, strict=False)]
    return Relation(relation.personal, renamed + relation.columns[len(renamed) :])


def _combined(operation: exp.SetOperation, left: Relation, right: Relation) -> Relation:
    if left.personal != right.personal or len(left.columns) != len(right.columns) or operation.args.get("by_name"):
        refuse("Both sides of a UNION must hold patients' rows, or neither, in the same columns.")
    columns = []
    for (name, ours), (_, theirs) in zip(left.columns, right.columns, strict=True):
        mixed = min(max(ours, theirs, Kind.DERIVED), Kind.IDENTIFIER)
        columns.append((name, mixed if ours != theirs or ours <= Kind.FLAG else ours))
    combined = Relation(left.personal, columns)
    if combined.personal and combined.person_index is None:
        refuse("A subquery over patients must keep person_id, so that they can be counted.")
    return combined
