"""`--transform-preload-library`."""

import os
from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option


@dataclass(frozen=True)
class TransformPreloadLibrary(Pass):
    """Load named sequences from other files.

    A later --transform-interpreter can run them. See docs/scripts.md.

    Group: Run scripts
    Example: padopt docs/examples/dense.mlir --transform-preload-library=docs/examples/library.mlir
    --transform-interpreter
    """

    transform_library_paths: tuple[str, ...] = option(
        (), "Files, or folders of .mlir files.", main=True
    )

    def check(self) -> None:
        if not self.transform_library_paths:
            raise UsageError("needs the path of a file or a folder")

    def run(self, root: Operation, context: Context) -> None:
        for path in self.transform_library_paths:
            files = [path]
            if os.path.isdir(path):
                names = sorted(name for name in os.listdir(path) if name.endswith(".mlir"))
                files = [os.path.join(path, name) for name in names]
            context.libraries += map(context.parse_file, files)
