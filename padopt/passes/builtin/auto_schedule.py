"""`--auto-schedule`."""

from dataclasses import dataclass

from padopt.diagnostics import Note
from padopt.ir import Operation, Tileable
from padopt.passes import Context, Pass, option
from padopt.passes.builtin._target_options import TargetOptions
from padopt.passes.builtin._unknown_ops import IgnoreOption, opaque_ops, warn_left_alone


@dataclass(frozen=True)
class AutoSchedule(TargetOptions, IgnoreOption, Pass):
    """Take a whole network to vector code.

    It simplifies, tiles, fuses, pads, hoists, packs weights and vectorizes. Float sums may be fused
    and reordered. See docs/passes/auto-schedule.md.

    Group: Schedule
    Example: padopt docs/examples/dense.mlir --auto-schedule=target=avx512
    """

    parallel: bool = option(False, "Make the outer loops of each op one scf.forall.")

    def check(self) -> None:
        self.check_target(is_used=True)

    def steps(self) -> list[tuple[str, str]]:
        """The name and the options of each pass, in order."""
        tiling = ["auto all=true fuse=true", *self.target_words()]
        clean_up = [("canonicalize", ""), ("cse", "")]
        return [
            ("resolve-dims", "lowerable=true"),
            *clean_up,
            ("lower-pack", ""),
            ("channels-last", ""),
            ("simplify-linalg", ""),
            # The tiles of a weight are chosen once its transposes and reshapes are gone.
            ("fold-constants", ""),
            ("fuse-pad", "copy=true"),
            ("tile", " ".join([*tiling, *["parallel=true"] * self.parallel])),
            *clean_up,
            ("hoist-padding", "forall=true" * self.parallel),
            ("fold-constants", ""),
            *clean_up,
            ("vectorize", ""),
            # Masks cost less than pads, so only what could trap in a masked lane is padded.
            ("pad", "" if self.ignore is None else f"ignore={self.ignore}"),
            ("vectorize", ""),
            *clean_up,
        ]

    def run(self, root: Operation, context: Context) -> None:
        steps = self.steps()
        flags = " ".join(_as_flag(name, options) for name, options in steps)
        context.applied(root, "pipeline", f"running {flags}")
        warn_left_alone(self.unignored(opaque_ops(root, context)), "--auto-schedule", context)
        is_strict = context.strict
        last_chance = {name: n for n, (name, _) in enumerate(steps)}["vectorize"]
        for n, (name, options) in enumerate(steps):
            # What another step declines is still vectorized, so no part of the job is undone.
            context.strict = is_strict and (name == "tile" or n == last_chance)
            try:
                context.run_pass(root, name, options)
            finally:
                context.strict = is_strict
            if context.failed:
                return
        if scalar := self.unignored(list(context.ops(root, Tileable))):
            _warn_of_scalar_ops(scalar, context)


def _warn_of_scalar_ops(ops: list[Operation], context: Context) -> None:
    count = "an op" if len(ops) == 1 else f"{len(ops)} ops"
    names = ", ".join(dict.fromkeys(op.name for op in ops))
    message = f"--auto-schedule left {count} without vectors: {names}"
    context.warn(ops[0], "left-scalar", message, Note("hint: --remarks gives each reason"))


def _as_flag(name: str, options: str) -> str:
    """The pass as it is written in a shell."""
    if not options:
        return f"--{name}"
    return f"--{name}='{options}'" if " " in options else f"--{name}={options}"
