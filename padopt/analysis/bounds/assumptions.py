"""Reads what IREE's `util.assume.int` states about its results.

    %m = util.assume.int %rows<umin = 16, umax = 4096, udiv = 16> : index
    %a, %b = util.assume.int %x[<udiv = 8>, <udiv = 12>], %y[<umax = 4>, <>] : index, index

Each result is its operand, and meets at least one of the assumptions in that operand's list. A
program that meets none is undefined. The op is unknown in all other respects, so it keeps its text
and its place, and no user of a result can move above it.

In a dispatch, the size then passes through a `workload.ordinal`, which returns its operand. In an
entry point, a `flow.tensor.tie_shape` makes it the size of a tensor.
"""

import re
from math import gcd

from padopt.analysis import iree
from padopt.ir import INDEX, ArrayAttr, DialectAttr, DictionaryAttr, Fact, Formula, Operation, Value
from padopt.syntax.preserving.trivia import written_of

_ORDINAL = "iree_tensor_ext.dispatch.workload.ordinal"
STATING_OPS = ("util.assume.int", _ORDINAL)

_FIELD = r"(umin|umax|udiv)=(0x[0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0)"
_ASSUMPTION = rf"<(?:{_FIELD}(?:,{_FIELD})*)?>"
_AFTER_OPERAND = re.compile(rf"{_ASSUMPTION}|\[{_ASSUMPTION}(?:,{_ASSUMPTION})*\]")
_NEGATIVE = 2**63
"""From here on, an unsigned number is a negative index."""


def stated_facts(op: Operation, result: Value) -> list[Fact]:
    """The facts that hold under every assumption about a result. Other spellings give none."""
    if not _is_index(result) or len(op.operands) != len(op.results):
        return []
    operand = op.operands[result.index]
    equal = [Fact("equal", [Formula.of(operand)])] if _is_index(operand) else []
    if op.name == _ORDINAL:
        return equal
    cases = [
        {key: int(number, 0) for key, number in re.findall(_FIELD, text)}
        for text in _assumptions(op, result.index)
    ]
    if not cases:
        return []
    facts = []
    # A case in which the value is 0 allows any divisor.
    divisor = gcd(*(case.get("udiv") or 1 for case in cases if case.get("umax") != 0))
    if 1 < divisor < _NEGATIVE:
        facts.append(Fact("multiple", [Formula.of(divisor)]))
    lowest = min(case.get("umin", 0) for case in cases)
    highest = max(case.get("umax", _NEGATIVE) for case in cases)
    if lowest <= highest < _NEGATIVE:
        facts += [Fact("at-least", [Formula.of(lowest)]), Fact("at-most", [Formula.of(highest)])]
    # The equality comes last, so that a stated multiple is what the value is replaced by.
    return facts + equal


def _is_index(value: Value) -> bool:
    # A value that only ops in unknown syntax define and use has no known type.
    return value.type is INDEX or any(user.name in (_ORDINAL, iree.TIE) for user in value.users)


def _assumptions(op: Operation, position: int) -> list[str]:
    """The text of each assumption about one operand, without spaces."""
    if (written := written_of(op)) and written.is_foreign:
        text = "".join(part if isinstance(part, str) else "%" for part in written.text)
        found = _AFTER_OPERAND.match(_squeezed(text).split("%")[position + 1])
        return re.findall("<.*?>", found[0]) if found else []
    properties = getattr(op, "properties", None)
    stored = dict(properties.entries) if isinstance(properties, DictionaryAttr) else op.attributes
    lists = stored.get("assumptions")
    if not isinstance(lists, ArrayAttr) or len(lists.items) != len(op.results):
        return []
    cases = own.items if isinstance(own := lists.items[position], ArrayAttr) else ()
    texts = [
        _squeezed(case.body)
        for case in cases
        if isinstance(case, DialectAttr) and case.name == "util.int.assumption"
    ]
    is_read = len(texts) == len(cases) and all(re.fullmatch(_ASSUMPTION, text) for text in texts)
    return texts if is_read else []


def _squeezed(text: str) -> str:
    return re.sub(r"//.*|\s", "", text)
