"""What an op can say about itself. The engines ask these questions and name no concrete op."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Final, Literal

from padopt.ir.algebra import Algebra
from padopt.ir.interning import Attribute
from padopt.ir.sizes import Fact, Formula
from padopt.ir.values import Value

if TYPE_CHECKING:
    from padopt.ir.blocks import Block
    from padopt.ir.operation import Operation
    from padopt.ir.symbols import SymbolTables

Effect = Literal["read", "write", "allocate", "free", "unknown"]
PURE: Final[tuple[Effect, ...]] = ()

Folded = Sequence[Value | Attribute] | None
"""For each result, an existing value of the same type or a constant; None if nothing folds."""


class Invalid(Exception):
    """Raised by a verifier with what is wrong, worded to follow "'tensor.pad' op "."""


class OpRules:
    """The traits and hooks that an op class may override. Every default is the cautious answer."""

    format: ClassVar[str | None] = None
    """The custom syntax, in the language of grammars/format.lark."""
    elided: ClassVar[tuple[str, ...]] = ()
    """Attributes that a hand-written directive prints, and `{attrs}` therefore must not."""
    result_hint: ClassVar[str | None] = None
    """The name that the first result is printed with."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix may be left out directly inside this op."""

    has_inline_region: ClassVar[bool] = False
    """The custom form shows the first op of its region on the same line, and no other."""

    has_implied_body: ClassVar[bool] = False
    """The op's name stands for its region, which the custom form leaves out."""

    is_unknown: ClassVar[bool] = False
    is_borrowed: ClassVar[bool] = False
    """It is another project's op. Like an unknown op it is printed as written, until it changes."""
    is_terminator: ClassVar[bool] = False
    feeds_parent: ClassVar[bool] = False
    """Like a terminator, it gives an enclosing op its results, so it is never dead."""
    is_commutative: ClassVar[bool] = False
    is_isolated: ClassVar[bool] = False
    """Its regions use no value from outside."""
    is_symbol_table: ClassVar[bool] = False
    has_graph_regions: ClassVar[bool] = False
    """In a region of one block, a use may come before its definition."""
    needs_terminator: ClassVar[bool] = True
    parents: ClassVar[tuple[str, ...]] = ()
    """If not empty, the names of the ops that may directly hold this one."""

    effects: ClassVar[tuple[Effect, ...]] = ("unknown",)
    """The op's own effects on memory. Those of the ops in its regions count as well."""
    is_total: ClassVar[bool] = False
    """Defined for all operands, so it is harmless to run where the program would not have."""

    algebra: ClassVar[Algebra] = Algebra()
    """The laws of an op on scalars, such as its neutral and absorbing operands."""

    def poison_flags(self) -> frozenset[str]:
        """The op's flags that make poison if they are broken: nnan, ninf, nsw, nuw and exact."""
        return frozenset()

    def after_reading(self) -> None:
        """Called once the regions of an op in custom form have been read."""

    def derived_attributes(self) -> Mapping[str, Attribute]:
        """What the generic form prints beside the attributes that the op stores."""
        return {}

    def faithful_form(self) -> "Operation | None":
        """A detached op to replace this one with, if its body is not the one that is implied.

        The parser asks after the generic form, and the pass manager after each pass.
        """
        return None

    def result_hints(self) -> Sequence[str | None]:
        """Names for the first results. Each named result starts a new `%name:n` group."""
        return (self.result_hint,) if self.result_hint else ()

    def argument_hints(self, block: "Block") -> Sequence[str | None]:
        """Names for the arguments of one of the op's entry blocks."""
        return ()

    def verify_signature(self) -> None:
        """Check the attributes and the operand and result types, and nothing else. Raise `Invalid`.

        The declared fields are checked first. The verdict is remembered for equal signatures.
        """

    def verify_structure(self) -> None:
        """Raise `Invalid` for what needs regions, successors, the parent or producers.

        Runs after the signatures of this op, its parents and the ops inside it have passed.
        """

    def verify_symbols(self, symbols: "SymbolTables") -> None:
        """Raise `Invalid` if a symbol that the op names is missing or does not fit."""

    def own_effects(self) -> tuple[Effect, ...]:
        return self.effects

    def preconditions(self) -> Sequence[Formula] | None:
        """Formulas that are all >= 0 only if the op is defined; None if there are no such.

        The ops in its regions have preconditions of their own.
        """
        return () if self.is_total else None

    def constant_value(self) -> Attribute | None:
        """The value of a constant op."""
        return None

    def fold(self) -> Folded:
        """What the results are known to equal. A fold creates and changes nothing."""
        return None

    def size_of(self, value: Value, dim: int) -> Formula | None:
        """The shape rule: a dim of a result or region argument, from values outside the op."""
        return None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        """The bounds rule: what holds for an index result or region argument."""
        return ()
