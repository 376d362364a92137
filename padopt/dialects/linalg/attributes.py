"""The enums of the linalg dialect."""

from padopt.ir import DialectEnum

UNARY_FUNCTIONS = (
    *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal"),
    *("round", "sqrt", "rsqrt", "square", "tanh", "erf"),
)
BINARY_FUNCTIONS = (
    *("add", "sub", "mul", "div", "div_unsigned"),
    *("max_signed", "min_signed", "max_unsigned", "min_unsigned", "powf"),
)
ARITY = dict.fromkeys(UNARY_FUNCTIONS, 1) | dict.fromkeys(BINARY_FUNCTIONS, 2) | {"select": 3}
"""The functions of LLVM 22."""
NEWER_FUNCTIONS = (
    *("sin", "cos", "tan", "acos", "acosh", "asin", "asinh", "atan", "atanh"),
    *("log10", "log1p", "log2"),
)
"""The unary functions that LLVM 24 adds."""

ITERATOR_TYPE = DialectEnum("linalg.iterator_type", ("parallel", "reduction"))
TYPE_FN = DialectEnum("linalg.type_fn", ("cast_signed", "cast_unsigned"))
ELEMENTWISE_KIND = DialectEnum("linalg.elementwise_kind", (*ARITY, *NEWER_FUNCTIONS))
DialectEnum("linalg.unary_fn", UNARY_FUNCTIONS + NEWER_FUNCTIONS)
DialectEnum("linalg.binary_fn", BINARY_FUNCTIONS)
DialectEnum("linalg.ternary_fn", ("select",))
