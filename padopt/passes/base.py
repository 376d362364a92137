"""The base class of passes."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar, Self

from padopt.ir import Operation
from padopt.passes.context import Context
from padopt.passes.options import options_of, read_options
from padopt.passes.usage import UsageError


class Pass(ABC):
    """A pass is a frozen dataclass: its fields are its options, and its docstring is its help."""

    name: ClassVar[str]
    """The pass's flag, derived from its class name: `hoist-padding` for `HoistPadding`."""

    _announces_every_change: ClassVar[bool] = False
    """Whether the pass changes IR only through the rewriter.

    If so, and the rewriter saw no change, the IR is not verified again.
    """

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    def __post_init__(self) -> None:
        for option in options_of(self.__class__).values():
            option.check(getattr(self, option.field))
        self.check()

    @classmethod
    def from_options(cls, text: str) -> Self:
        """The pass that `--name=text` asks for."""
        try:
            return cls(**read_options(options_of(cls), text))
        except UsageError as fault:
            raise UsageError(f"{cls.name}: {fault}") from None

    def check(self) -> None:  # noqa: B027 (most passes have nothing to check)
        """Raise UsageError if the options do not fit together."""

    def _joined_with(self, following: "Pass") -> "Pass | None":
        """One pass that stands for this one and the next, if they must run together."""
        return None

    @abstractmethod
    def run(self, root: Operation, context: Context) -> None:
        """Rewrite what is inside `root`, which is a module, or a function in a nested pipeline."""
