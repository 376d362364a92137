"""Text to IR and back, through the grammars.

| Here | Its job |
|---|---|
| `lexing/` | tokens, the marks where ops start, and the loop that follows a grammar's tables |
| `parsing/` | the outline of a file, ops, scopes, types and attributes, and the source map |
| `printing/` | the text that mlir-opt would print: names, aliases and resources |
| `preserving/` | the user's names, comments and layout |
| `formats`, `format_fields` | an op's format, compiled to the functions that read and print it |

| In grammars/ | Describes |
|---|---|
| structure.lark | tokens, ops, regions, aliases and resources |
| operation.lark | result lists, the generic form and block labels |
| terms.lark | types, attributes, affine expressions and locations |
| format.lark | the language in which an op declares its custom syntax |

1. One regex, built from the terminals of structure.lark, splits the file into tokens. Each has a
   `Kind`, which is one character, so that regexes can search the kinds of a whole file.
2. Line ends do not delimit ops, so the lexer marks where each op starts: at `%r = name`, at a
   dotted name, at `"name"(`, at a bare `return`, `module`, `call`, `yield` or `func`, or at a
   region's first token, but never after `,` `:` `=` or `->`. The grammar builds the outline from
   these marks.
3. operation.lark reads results, labels and the generic form, once for each distinct run of kinds.
   The op's format reads its custom form, and the same format prints it. An op that repeats an
   earlier one but for the names of its values is not read again.
4. Each distinct spelling of a type or an attribute is parsed once (a plain tensor type by a regex).
   Weights stay hexadecimal text, and the regex of step 1 skips their digits.

Lark compiles each grammar to LALR tables, and refuses one with a conflict. Importing Lark takes
about as long as a whole run of mlir-opt, so the tables are cached as plain data beside the
package's bytecode, and a short loop in `lexing.grammar` follows them. A test holds that loop to
Lark's own. A wheel brings the tables ready-made (hatch_build.py).

An unknown op in custom syntax is kept as a template: its text, with slots for values, blocks and
regions. `--keep-names` keeps such a template for every op, and uses it until a pass changes the
op's types or attributes.

A `Location` is a range of characters, and an op's covers its name. For an editor,
`parsing.source_mapper.parse_with_source_map` also returns a `SourceMap`: the whole range of each
op, the place of each operand, and the definition and uses of each value, block, symbol and alias.
An unknown op is taken to define the symbol after its name if it has no result, and has a visibility
or stands directly in a module.
"""

from padopt.syntax.parsing.op_names import OldOp
from padopt.syntax.parsing.parser import parse
from padopt.syntax.parsing.reader import Argument, Draft, Reader, Use
from padopt.syntax.printing.file_printer import print_op, print_pieces
from padopt.syntax.printing.printer import Printer, PrintOptions

__all__ = [
    "Argument",
    "Draft",
    "OldOp",
    "PrintOptions",
    "Printer",
    "Reader",
    "Use",
    "parse",
    "print_op",
    "print_pieces",
]
