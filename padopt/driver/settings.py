"""What one run of the driver is asked to do."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from padopt.diagnostics import Source
from padopt.passes.pipeline import AnchoredPass


class Settings(NamedTuple):
    """The options of a run. Each field after the first four is set by the flag of its name."""

    pipeline: Sequence[AnchoredPass] = ()
    read_back: bool = False
    """Fail unless the printed text can be read again."""
    keep_untouched_lines: bool = False
    """Leave each line that no pass changed byte for byte as it is. Needs `keep_names`."""
    progress: Callable[[str, float], None] | None = None
    """A callback that gets the function being checked, and the share of the check done."""
    split_input_file: str | None = None
    """The marker between chunks."""
    verify_diagnostics: str | None = None
    """Either "all" or "only-expected"."""
    verify_each: bool = True
    verify_roundtrip: bool = False
    allow_unregistered_dialect: bool = True
    no_implicit_module: bool = False
    lines: range | None = None
    remarks: bool = False
    strict: bool = False
    report: str | None = None
    verify_equivalence: bool = False
    prove: bool = False
    compare_with: Source | None = None
    inputs: Sequence[str] = ()
    keep_names: bool = False
    llvm: int | None = None
    mlir_print_op_generic: bool = False
    mlir_print_debuginfo: bool = False
    mlir_print_local_scope: bool = False
    mlir_elide_elementsattrs_if_larger: int | None = None
    mlir_elide_resource_strings_if_larger: int | None = None
    mlir_print_ir_before_all: bool = False
    mlir_print_ir_after_all: bool = False
    mlir_print_ir_before: Sequence[str] = ()
    mlir_print_ir_after: Sequence[str] = ()
    mlir_pass_statistics: bool = False
    mlir_timing: bool = False
    debug: bool = False

    @property
    def has_check(self) -> bool:
        """Whether the output is compared with the input or with another file."""
        return self.verify_equivalence or self.prove or self.compare_with is not None
