"""From DuckDB's SQL to that of another engine. sqlglot does the syntax; what differs in meaning is put right here."""

from collections.abc import Callable
from typing import Any, Literal

import sqlglot
from sqlglot import exp

Dialect = Literal["postgres", "spark"]
TABLE = "fairpolicy_applications"
"""Stands for the source in SQL that is yet to be translated."""

# At most 200 digits and a two-digit exponent, since PostgreSQL raises an error for a number that is out of range.
_NUMBER = "^ *[+-]?([0-9]{1,200}([.][0-9]{0,200})?|[.][0-9]{1,200})([eE][+-]?0?[0-9]{1,2})? *$"


def translate(sql: str, dialect: Dialect, rows: str) -> str:
    """`rows` is a query in the engine's own dialect, which takes the place of TABLE as it is."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    rule = _RULES[dialect]
    # From the leaves up, so that a rule sees its operands translated, and never its own result.
    for node in reversed(list(tree.walk(bfs=True))):
        if isinstance(node, exp.Table) and node.name == TABLE:
            alias = node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(TABLE))
            node.replace(exp.Subquery(this=exp.Var(this=f"\n{rows}\n"), alias=alias))
        elif isinstance(node, exp.TryCast) and node.to.is_type("double"):
            node.replace(_try_number(node.this))
        elif (native := rule(node)) is not None:
            node.replace(native)
    return tree.sql(dialect=dialect, copy=False)


def _call(name: str, *arguments: Any) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=[exp.convert(each) for each in arguments])


def _cast(node: Any, kind: str) -> exp.Cast:
    return exp.Cast(this=node, to=exp.DataType.build(kind))


def _try_number(value: Any) -> Any:
    """PostgreSQL has no TRY_CAST, and Spark's takes "1d" for a number."""
    text = _cast(value, "text")
    is_number = exp.RegexpLike(this=exp.Paren(this=text.copy()), expression=exp.Literal.string(_NUMBER))
    return exp.Case(ifs=[exp.If(this=is_number, true=_cast(text, "double"))])


def _is_whole_cast(node: Any) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type("bigint", "int")


def _hex_digits(node: Any) -> Any:
    """The X of CAST('0x' || X AS BIGINT), for at most 15 digits."""
    is_hex = _is_whole_cast(node) and isinstance(node.this, exp.DPipe) and node.this.this == exp.Literal.string("0x")
    return node.this.expression if is_hex else None


def _for_postgres(node: Any) -> Any:
    if digits := _hex_digits(node):
        bits = exp.DPipe(this=exp.Literal.string("x0"), expression=_call("LPAD", digits, 15, "0"))
        return _cast(exp.Cast(this=bits, to=exp.DataType.build("bit(64)")), "bigint")
    if isinstance(node, exp.IntDiv):
        # Its own division of whole numbers is many times faster than DIV, which works on decimals.
        return exp.Paren(this=exp.Div(this=_cast(node.this, "bigint"), expression=node.expression, typed=True))
    if isinstance(node, exp.Log) and node.this == exp.Literal.number(10):
        return _call("LOG10", node.expression)
    if isinstance(node, exp.RegexpExtract):
        group = node.args.get("group")
        found = _call("REGEXP_SUBSTR", node.this, node.expression, 1, 1, "", group or 0)
        return exp.Coalesce(this=found, expressions=[_call("LEFT", node.this.copy(), 0)])
    return None


def _for_spark(node: Any) -> Any:
    if digits := _hex_digits(node):
        return _cast(_call("CONV", digits, 16, 10), "bigint")
    if _is_whole_cast(node) and not isinstance(node.this, exp.Floor | exp.Ceil | exp.Literal | exp.Predicate):
        # Spark cuts the fraction off, where the others round half to even.
        return exp.Cast(this=_call("RINT", node.this), to=node.to)
    if isinstance(node, exp.Sum) and _is_whole_cast(node.this):
        return exp.Sum(this=_cast(node.this, "decimal(28, 0)"))
    if isinstance(node, exp.IntDiv):
        return _call("DIV", node.this, node.expression)
    if isinstance(node, exp.Log) and node.this == exp.Literal.number(10):
        return _call("LOG10", node.expression)
    if isinstance(node, exp.CTE):
        node.set("materialized", None)
    if isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber) and not node.args.get("order"):
        node.set("order", exp.Order(expressions=[_call("MONOTONICALLY_INCREASING_ID")]))
    return None


_RULES: dict[Dialect, Callable[[Any], Any]] = {"postgres": _for_postgres, "spark": _for_spark}
