"""Puts the compiled grammars into the wheel, for installations that cannot write a cache."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GrammarTables(BuildHookInterface):
    def initialize(self, version, build_data):
        self.folder = TemporaryDirectory()
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from padopt.syntax import formats
        from padopt.syntax.lexing import grammar
        from padopt.syntax.parsing import op_syntax, outline, terms

        grammar.CACHE = self.folder.name
        for module in (formats, op_syntax, outline, terms):
            module._grammar()
        for path in sorted(Path(self.folder.name).iterdir()):
            build_data["force_include"][str(path)] = f"padopt/grammars/{path.name}"

    def finalize(self, version, build_data, artifact_path):
        self.folder.cleanup()
