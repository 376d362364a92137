"""Reads one op, in generic form or by its format, into the state that it is built from."""

from collections.abc import Sequence

from padopt.ir import Attribute, Block, DictionaryAttr, Invalid, Operation, Region, Type
from padopt.ir.fields import SEGMENT_SIZES, segment_sizes
from padopt.ir.registry import BASE_LLVM
from padopt.syntax.formats import compiled_format
from padopt.syntax.parsing.op_syntax import OpSyntax
from padopt.syntax.parsing.reader import Draft, PendingRegion, Reader, Use


class OperationState:
    """All that an op is built from, with its operands still as names."""

    def __init__(
        self,
        kind: type[Operation],
        uses: Sequence[Use],
        operand_types: Sequence[Type],
        result_types: Sequence[Type],
        attributes: dict[str, Attribute],
        regions: Sequence[Region] = (),
        written: Sequence[PendingRegion] = (),
        successors: Sequence[Block] = (),
        unknown_properties: Attribute | None = None,
        llvm: int = BASE_LLVM,
    ) -> None:
        self.kind = kind
        self.uses = uses
        self.operand_types = operand_types
        self.result_types = result_types
        self.attributes = attributes
        self.regions = regions
        self.written = written
        """The regions that are written in the source. Their contents are read later."""
        self.successors = successors
        self.unknown_properties = unknown_properties
        """What stood in `<...>` in the generic form."""
        self.llvm = llvm
        """The version of LLVM whose spelling was read, if it is a newer one."""


def read_custom(kind: type[Operation], reader: Reader) -> OperationState:
    name_index = reader.position - 1
    if kind.format is None:
        raise reader.error(f"'{kind.name}' has no custom form; use the generic one", name_index)
    draft, schema = Draft(kind), kind.schema
    try:
        compiled_format(kind).read(reader, draft)
        schema.infer_types(draft.types, draft.uses, draft.attributes)
    except Invalid as fault:
        raise reader.error(f"'{kind.name}' op {fault}", name_index) from None
    uses: list[Use] = []
    types: list[Type] = []
    for field in schema.operands:
        own, own_types = draft.uses.get(field.name, ()), draft.types.get(field.name, ())
        if len(own) != len(own_types):
            message = f"'{field.name}' has {len(own)} values, but {len(own_types)} types"
            raise reader.error(message, own[0] if own else name_index)
        uses += own
        types += own_types
    if schema.has_segments:
        groups = (draft.uses.get(field.name, ()) for field in schema.operands)
        draft.attributes[SEGMENT_SIZES] = segment_sizes(groups)
    regions = [draft.regions.get(field.name) or Region() for field in schema.regions]
    results = [type_ for field in schema.results for type_ in draft.types.get(field.name, ())]
    regions += draft.more_regions
    return OperationState(
        kind, uses, types, results, draft.attributes, regions, reader.pending, draft.successors
    )


def read_generic(kind: type[Operation], reader: Reader, syntax: OpSyntax) -> OperationState:
    name = reader.position = reader.position - 1
    form = syntax.generic_form()
    uses = [name + operand for operand in form.operands]
    successors = [reader.at(name + block).successor() for block in form.successors or ()]
    draft, properties = Draft(kind), None
    if form.properties is not None:
        properties = reader.at(name + form.properties).angled_attribute()
    if properties is not None and not kind.is_unknown:
        if not isinstance(properties, DictionaryAttr):
            raise reader.error("expected properties as <{key = value}>", reader.position - 1)
        draft.attributes = dict(properties.entries)
    regions = [reader.at(name + region).region() for region in form.regions or ()]
    if form.dictionary is not None:
        reader.at(name + form.dictionary).attributes(draft)
    start = reader.position = name + form.type
    signature = reader.function_type()
    if len(signature.inputs) != len(uses):
        message = f"there are {len(uses)} operands, but {len(signature.inputs)} types for them"
        raise reader.error(message, start)
    inputs, outputs = signature.inputs, signature.outputs
    return OperationState(
        kind,
        uses,
        inputs,
        outputs,
        draft.attributes,
        regions,
        reader.pending,
        successors,
        properties,
    )
