"""The vector dialect."""

from padopt.ir import DialectEnum
from padopt.ir.registry import REGISTRY

INTEGER_KINDS = ("minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("minnumf", "maxnumf", "minimumf", "maximumf")
KIND = DialectEnum("vector.kind", ("add", "mul", *INTEGER_KINDS, *FLOAT_KINDS))
ITERATOR_TYPE = DialectEnum("vector.iterator_type", ("parallel", "reduction"))
PUNCTUATION = DialectEnum(
    "vector.punctuation", ("no_punctuation", "newline", "comma", "open", "close")
)

DIALECT = REGISTRY["vector"]
DIALECT.ops.defer(
    __name__,
    transfers="transfer_read transfer_write",
    masks="constant_mask create_mask mask yield",
    memory="compressstore expandload gather load maskedload maskedstore print scatter store"
    " type_cast",
    shapes="bitcast broadcast deinterleave interleave shape_cast shuffle step transpose vscale",
    parts="extract extract_strided_slice from_elements insert insert_strided_slice"
    " scalable.extract scalable.insert to_elements",
    reductions="contract fma multi_reduction outerproduct reduction scan",
)
__getattr__ = DIALECT.find_class
