"""Decides whether a file is meant for LLVM's own tools or for another project's."""

from padopt.syntax.lexing.kinds import kind_pattern
from padopt.syntax.lexing.lexer import Tokens

_UPSTREAM = """
    acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization builtin cf complex dlti
    emitc func gpu index irdl linalg llvm math memref ml_program mpi nvgpu nvvm omp pdl pdl_interp
    ptr quant rocdl scf shape shard smt sparse_tensor spirv std tensor test tosa transform ub vector
    wasmssa x86vector xegpu xevm
"""
# A dotted name that is neither a dictionary's key nor an operand of some sort.
_OP_NAME = r"(?<! [, : ARROW ( \[]) (?: (?<! \{) DOTTED_NAME | DOTTED_NAME (?! [} = ,]))"

REWRITTEN_DIALECTS = ("affine", "builtin", "func", "linalg", "scf", "std", "tensor", "transform")
"""The passes must understand these, so their older spellings are upgraded in any file."""


def is_for_another_tool(tokens: Tokens) -> bool:
    """Whether the file has an op in the custom syntax of a dialect that LLVM 22 does not have."""
    names = {tokens.texts[found.start()] for found in kind_pattern(_OP_NAME).finditer(tokens.kinds)}
    return not {name.partition(".")[0] for name in names} <= set(_UPSTREAM.split())
