"""The first two stages: one SELECT of listed parts, over listed tables and their columns.

What runs is written anew from the checked tree, so the database never reads the text that was typed.
"""

import logging
import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify

from ccqa_core.messages import Message
from qa.cohorts.cdm.schema import Schema
from qa.cohorts.errors import Rejected
from qa.cohorts.guard.allowed import FUNCTIONS, MAX_SQL_LENGTH, SYNTAX, TYPES

# Aliases that refer to each other can double a query at every step as they are written out.
_MAX_NODES = 50_000
# The guard adds columns and tables of its own, which a query's must not be taken for.
_RESERVED = "ccqa_"
CTE_PREFIX = f"{_RESERVED}with_"
# PostgreSQL cuts a longer name short, and would then take one table for another.
_MAX_ALIAS_BYTES = 63
_READS_AN_AGE = (exp.Extract, exp.Year, exp.Anonymous, exp.Predicate, exp.Cast)

# Its warnings quote the query.
logging.getLogger("sqlglot").disabled = True


def parse(sql: str, dialect: str) -> exp.Query:
    if len(sql) > MAX_SQL_LENGTH:
        raise Rejected("parse", f"A query takes at most {MAX_SQL_LENGTH:,} characters.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise Rejected("parse", "The query holds a character that is not text.")
    try:
        statements = [s for s in sqlglot.parse(sql, read=dialect) if s and not isinstance(s, exp.Semicolon)]
    except ParseError as error:
        if not error.errors:
            raise Rejected("parse", "The SQL cannot be read.") from None
        text, line = error.errors[0]["highlight"], error.errors[0]["line"]
        raise Rejected(
            "parse", Message("The SQL cannot be read near “{text}” on line {line}.", text=text, line=line)
        ) from None
    except Exception:  # an unclosed quotation, nesting past the stack, or a slip of the parser
        raise Rejected("parse", "The SQL cannot be read. Look for an unclosed quotation mark or bracket.") from None
    if len(statements) != 1:
        raise Rejected("parse", Message("Give exactly one statement, not {count}.", count=len(statements)))
    tree = statements[0].unnest()
    if not isinstance(tree, exp.Select | exp.SetOperation):
        raise Rejected("parse", "Only a SELECT can be run.")
    return tree


def resolve(tree: exp.Query, schema: Schema) -> exp.Query:
    """A copy in which every column names its table, and every WITH query has a name of its own."""
    try:
        _only_listed_parts(tree, schema.dialect)
        _require_plain_names(tree)
        tree = normalize_identifiers(tree.copy(), dialect=schema.dialect)
        _name_outputs(tree, schema.dialect)
        _resolve_tables(tree, schema)
        columns: dict[str, object] = {name: dict.fromkeys(table, "UNKNOWN") for name, table in schema.tables.items()}
        for coalesce in tree.find_all(exp.Coalesce):
            coalesce.meta["typed"] = True
        tree = qualify(tree, dialect=schema.dialect, schema=columns, max_nodes=_MAX_NODES)
        _take_using_from_the_left(tree)
        _spell_out_group_by_all(tree)
        _only_listed_parts(tree, schema.dialect)
    except SqlglotError as error:
        said = re.sub(r"\.? Line: \d+, Col: \d+", "", str(error)).rstrip(".") + "."
        # The parser's commonest complaint is worded as one of ours, which has a translation.
        ours = (message for message in map(_unresolved, tree.find_all(exp.Column)) if message == said)
        raise Rejected("names", next(ours, said)) from None
    except RecursionError:
        raise Rejected("parse", "The query is nested too deeply.") from None
    for column in tree.find_all(exp.Column):
        if not column.table and not _names_an_output(column):
            raise Rejected("names", _unresolved(column))
    return tree


def _unresolved(column: exp.Column) -> str:
    return Message("Column '{column}' could not be resolved.", column=column.name)


def is_cte(table: exp.Table) -> bool:
    return table.name.startswith(CTE_PREFIX)


def tables_of(tree: exp.Query) -> set[str]:
    return {table.name for table in tree.find_all(exp.Table) if not is_cte(table)}


def _only_listed_parts(tree: exp.Query, dialect: str) -> None:
    for node in tree.walk():
        if isinstance(node, exp.With) and node.recursive:
            raise Rejected("names", "A recursive query is not allowed.")
        if isinstance(node, exp.DataType) and getattr(node.this, "name", "") not in TYPES:
            raise Rejected("names", f"The type {node.sql(dialect)} is not allowed.")
        if isinstance(node, exp.Var) and not re.fullmatch(r"[A-Za-z_]+", node.name):
            raise Rejected("names", f"This is not a part of a date: {node.name[:40]}")
        if isinstance(node, exp.Interval) and not re.fullmatch(r"[\w .:+-]*", node.name):
            raise Rejected("names", f"This is not an interval: {node.name[:40]}")
        if node.key in SYNTAX:
            continue
        if not isinstance(node, exp.Func):
            raise Rejected(
                "names", Message("This is not allowed in a query: {sql}", sql=node.sql(dialect)[:60] or node.key)
            )
        if (node.name.lower() if isinstance(node, exp.Anonymous) else node.key) not in FUNCTIONS:
            name = node.name if isinstance(node, exp.Anonymous) else node.sql(dialect).partition("(")[0]
            raise Rejected("names", Message("The function {name} is not allowed.", name=name.lower()[:60]))


def _require_plain_names(tree: exp.Query) -> None:
    for name in tree.find_all(exp.Identifier):
        if name.name.lower().startswith(_RESERVED):
            raise Rejected("names", f"Names that begin with {_RESERVED} are reserved.")
        if isinstance(name.parent, exp.TableAlias) and len(name.name.encode()) > _MAX_ALIAS_BYTES:
            raise Rejected("names", f"This alias is too long: {name.name[:80]}")


def _take_using_from_the_left(tree: exp.Query) -> None:
    """sqlglot writes a column of USING as the COALESCE of both sides. In inner and left joins it is the left one."""
    if not any(join.side in ("RIGHT", "FULL") for join in tree.find_all(exp.Join)):
        for coalesce in list(tree.find_all(exp.Coalesce)):
            if not coalesce.meta.get("typed"):
                coalesce.replace(coalesce.this)


def _spell_out_group_by_all(tree: exp.Query) -> None:
    for group in list(tree.find_all(exp.Group)):
        outputs = [output.unalias() for output in group.parent.expressions] if group.parent else []
        keys = [each.copy() for each in outputs if each.find(exp.Column) and not each.find(exp.AggFunc, exp.Window)]
        if group.args.get("all") and not group.expressions and keys and not any(o.find(exp.Query) for o in outputs):
            group.replace(exp.Group(expressions=keys))


def _name_outputs(tree: exp.Expr, dialect: str) -> None:
    while isinstance(tree, exp.SetOperation | exp.Subquery):
        tree = tree.this
    for output in list(tree.expressions):
        for call in output.find_all(exp.Anonymous):
            if call.name.lower() == "age" and not call.find_ancestor(*_READS_AN_AGE):
                # A result gives intervals in days, and the drivers take a month for 30 of them.
                raise Rejected("names", "Use EXTRACT(YEAR FROM age(…)) for years, or subtract the dates for days.")
        if not isinstance(output, exp.Alias | exp.Column | exp.Star):
            name = output.sql(dialect, comments=False).lower()[:60]
            output.replace(exp.alias_(output.copy(), name, quoted=True))


def _resolve_tables(tree: exp.Query, schema: Schema) -> None:
    ctes = list(tree.find_all(exp.CTE))
    names = {id(cte): f"{CTE_PREFIX}{number}" for number, cte in enumerate(ctes)}
    for table in tree.find_all(exp.Table):
        if not isinstance(table.this, exp.Identifier):
            raise Rejected("names", "Only tables can be read from, not functions.")
        if not table.db and (cte := _cte_named(table)):
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(names[id(cte)]))
        elif table.name not in schema.tables or table.catalog or table.db not in ("", schema.namespace):
            raise Rejected(
                "names", Message("There is no table {name} that may be read.", name=exp.table_name(table)[:80])
            )
        elif table.alias_column_names:
            raise Rejected("names", "A table's columns cannot be renamed in its alias.")
        table.set("db", None)
    for cte in ctes:
        cte.args["alias"].set("this", exp.to_identifier(names[id(cte)]))


def _cte_named(table: exp.Table) -> exp.CTE | None:
    """A WITH query sees those before it, and not itself."""
    node: exp.Expr = table
    while parent := node.parent:
        if isinstance(parent, exp.With):
            visible = parent.expressions[: node.index]
        else:
            visible = parent.ctes if isinstance(parent, exp.Query) and not isinstance(node, exp.With) else []
        if found := next((cte for cte in visible if cte.alias == table.name), None):
            return found
        node = parent
    return None


def _names_an_output(column: exp.Column) -> bool:
    """Anywhere else, a database could take a bare name for a column that these checks did not see."""
    clause = column.find_ancestor(exp.Order, exp.Distinct, exp.Query)
    query = clause.parent if isinstance(clause, exp.Order | exp.Distinct) else None
    return isinstance(query, exp.Query) and column.name in query.named_selects
