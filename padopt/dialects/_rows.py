"""Rows of op tables, which become classes only when their ops are met."""

from padopt.ir import Operation, define_op

_ROWS: dict[str, tuple[type[Operation], dict[str, object]]] = {}


def add_row(base: type[Operation], name: str, **members: object) -> None:
    _ROWS[name] = base, members


def load_row(name: str) -> None:
    if name in _ROWS:
        base, members = _ROWS[name]
        define_op(base, name, **members)


def row_names(dialect: str) -> list[str]:
    return [name for name in _ROWS if name.startswith(dialect + ".")]
