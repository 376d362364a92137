"""Finds the ops that may refer to a symbol."""

import re

from padopt.ir import (
    ArrayAttr,
    DialectAttr,
    DictionaryAttr,
    Operation,
    SymbolRefAttr,
    SymbolTables,
    UnknownOp,
)
from padopt.ir.symbols import symbol_of
from padopt.syntax.preserving.trivia import written_of


def uses_of_symbol(definition: Operation) -> list[Operation]:
    """The ops anywhere in the file that name the symbol which an op defines.

    Inside other attributes and in the text of unknown ops, any symbol of that name counts.
    """
    name, tables = symbol_of(definition) or "", SymbolTables()
    mention = re.compile(rf'@"?{re.escape(name)}(?![\w$.])')

    def is_use(op: Operation) -> bool:
        texts: list[object] = []
        for attribute in op.attributes.values():
            if isinstance(attribute, SymbolRefAttr) and not op.is_unknown:
                if name in attribute.path and tables.lookup(op, attribute.path) in (
                    None,
                    definition,
                ):
                    return True
            elif isinstance(attribute, SymbolRefAttr | ArrayAttr | DictionaryAttr | DialectAttr):
                texts.append(attribute)
        if isinstance(op, UnknownOp):
            written = written_of(op)
            texts += [op.properties, *(written.text if written else ())]
        return any(mention.search(str(text)) for text in texts)

    return list(filter(is_use, [definition, *definition.ancestors()][-1].walk()))
