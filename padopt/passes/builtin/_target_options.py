"""The options that describe the processor to `--tile=auto`."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation
from padopt.passes import Context, UsageError, option

if TYPE_CHECKING:
    from padopt.transforms.tiling.sizes import Choice, Target


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    """A named target, and the facts about it that the user overrides."""

    target: Literal["avx2", "avx512", "neon", "native"] | None = option(
        None, "The processor that auto tiles for: avx2 by default; native is this machine."
    )
    vector_bytes: int | None = option(
        None, "The size of a vector register, a power of two.", minimum=1, maximum=1024
    )
    registers: int | None = option(None, "The number of vector registers.", minimum=1, maximum=256)
    l1_bytes: int | None = option(None, "The size of one core's L1 data cache.", minimum=1)
    l2_bytes: int | None = option(None, "The size of one core's L2 cache.", minimum=1)

    def _given(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(TargetOptions)}
        return {name: value for name, value in values.items() if value is not None}

    def target_words(self) -> list[str]:
        """The options that were given, spelt so that another pass can be given them too."""
        return [f"{name.replace('_', '-')}={value}" for name, value in self._given().items()]

    def check_target(self, is_used: bool) -> None:
        if not is_used and (given := list(self._given())):
            raise UsageError(f"'{given[0].replace('_', '-')}' is used only with --tile=auto")
        if self.vector_bytes and self.vector_bytes.bit_count() != 1:
            raise UsageError(f"'vector-bytes' must be a power of two, not {self.vector_bytes}")
        if is_used and self._processor is None:
            raise UsageError(
                "cannot tell this machine's vector unit; name a target instead of native"
            )

    @cached_property
    def _processor(self) -> "Target | None":
        from padopt.transforms.tiling.sizes import TARGETS, native_target

        named = native_target() if self.target == "native" else TARGETS[self.target or "avx2"]
        return named and named._replace(
            vector_bytes=self.vector_bytes or named.vector_bytes,
            registers=self.registers or named.registers,
            l1_bytes=self.l1_bytes or named.l1_bytes,
            l2_bytes=self.l2_bytes or named.l2_bytes,
        )

    def choose(
        self, op: Operation, context: Context, *, fuse: bool, parallel: bool, in_network: bool
    ) -> "Choice":
        """The model's choice for a structured op. A remark gives the reason."""
        from padopt.transforms.tiling.sizes import choose, choose_panels, choose_vector_tiles
        from padopt.transforms.tiling.sizes.dots import choose_dots
        from padopt.transforms.tiling.sizes.windows import choose_window_tiles, window_of

        roles, bounds = roles_of(op), context.rewriter.analyses.get(Bounds)
        assert isinstance(op, LinalgOp)
        assert self._processor is not None
        if in_network and (window := window_of(op)):
            choice = choose_window_tiles(op, window, self._processor, bounds)
        elif roles is None or (in_network and roles.kind == "contraction"):
            product = roles and (
                choose_panels(op, roles, self._processor, bounds, parallel=parallel)
                or choose_dots(op, roles, self._processor, bounds)
            )
            choice = product or choose_vector_tiles(op, self._processor, bounds)
        else:
            choice = choose(op, roles, self._processor, bounds, fuse=fuse, parallel=parallel)
        context.remark(op, "tile-choice", choice.reason)
        return choice
