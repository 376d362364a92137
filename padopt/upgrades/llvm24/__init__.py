"""How LLVM 24 differs from LLVM 22, op by op. `padopt.syntax.versions` says what a row can hold.

A key names an op, and then others with the same prefix. One difference concerns no op: hexadecimal
i1 elements take a byte each, where LLVM 22 packs eight into one.

An op that rewrites must not mistake for its plain namesake has a longer `name`, such as
`arith.addf<downward>` or `linalg.pack<memref>`. Its `mlir_name` is the one that is written.

To add a version, start from a copy of the table, `{**llvm24.DIFFERENCES, ...}`, and list it in
`REGISTRY.newer_versions` and in the choices of `--llvm`. Add a sample of each row to
tests/unit/upgrades/test_llvm24.py, which compares them with iree-opt where that is installed.
"""

from padopt.dialects.common.elementwise import FASTMATH, ROUNDING_MODE
from padopt.ir import properties as prop
from padopt.syntax.versions import Difference
from padopt.upgrades.llvm24 import arith, linalg, others

_FLAGS = "{fastmath? fastmath{fastmath}}"
_OFF = prop.boolean().implied(False)
_ROUNDING = Difference(
    text="{roundingmode? {roundingmode}}",
    before="{fastmath?",
    added={"roundingmode": ROUNDING_MODE.stored_as("roundingmode")},
    rules=arith.Rounded,
)
_TILE_HINTS = r"inner_tile_alignments"

DIFFERENCES = {
    "affine.dma_start dma_wait": Difference(
        inherent=dict.fromkeys(("src_map", "dst_map", "tag_map"))
    ),
    "affine.load store vector_load vector_store": Difference(inherent={"alignment": None}),
    "arith.addf subf mulf divf": _ROUNDING,
    "arith.constant": Difference(refuses=arith.signed_elements),
    "arith.convertf": Difference(rules=arith.ConvertF),
    "arith.extui uitofp index_castui": Difference(
        text="{nneg? nneg}",
        added={"nneg": prop.flag().stored_as("nonNeg")},
        rules=arith.NonNegative,
    ),
    "arith.flush_denormals": Difference(rules=arith.FlushDenormals),
    "arith.maximumnumf minimumnumf": Difference(rules=arith.Extremum),
    "arith.subui_extended": Difference(rules=arith.SubUIExtended, result_hints=("diff", "borrow")),
    "bufferization.alloc_tensor": Difference(angled="memory_space", rules=others.InBraces),
    "builtin.module": Difference(angled="sym_visibility"),
    "cf.switch": Difference(rules=others.SignedCases),
    "func.call": Difference(angled="arg_attrs res_attrs no_inline"),
    "func.call_indirect": Difference(listed="arg_attrs res_attrs"),
    "linalg.abs add ceil div div_unsigned erf exp floor log max min mul negf powf reciprocal round"
    " rsqrt select sqrt square sub tanh": Difference(successor="linalg.elementwise"),
    "linalg.elementwise": Difference(rules=linalg.Elementwise),
    "linalg.pack": Difference(rules=linalg.BufferPack),
    "linalg.scaled_contract": Difference(opaque=""),
    "linalg.unpack": Difference(rules=linalg.BufferUnPack),
    "math.fma": _ROUNDING,
    "math.isfinite isinf isnan isnormal": Difference(text=_FLAGS),
    "memref.alloc alloca realloc global": Difference(keywords="alignment"),
    "memref.load": Difference(
        calls="alignment nontemporal invariant", added={"invariant": _OFF.stored_as("invariant")}
    ),
    "memref.store": Difference(calls="alignment nontemporal"),
    "scf.parallel": Difference(opaque=r"\bunsigned(Cmp)?\b"),
    "tensor.pad": Difference(refuses=others.negative_padding),
    "vector.contract": Difference(inherent={"fastmath": FASTMATH.encode("none")}),
    "vector.deinterleave": Difference(result_hints=("resultEven", "resultOdd")),
    "vector.extract_strided_slice": Difference(listed="offsets sizes strides"),
    "vector.insert_strided_slice": Difference(listed="offsets strides"),
    "vector.load store": Difference(keywords="alignment nontemporal"),
    "vector.maskedload maskedstore expandload compressstore gather scatter": Difference(
        keywords="alignment"
    ),
    "vector.multi_reduction": Difference(
        text=_FLAGS, added={"fastmath": FASTMATH.stored_as("fastmath").default("none")}
    ),
    "vector.scan": Difference(
        listed="reduction_dim inclusive", result_hints=("result", "accumulated_value")
    ),
    "vector.step": Difference(rules=others.IntegerStep),
    # Script ops
    "transform.apply_patterns": Difference(keywords="apply_cse max_iterations max_num_rewrites"),
    "transform.apply_patterns.linalg.fold_pack_unpack_into_empty": Difference(
        keywords="fold_single_use_only"
    ),
    "transform.apply_patterns.tensor.fold_tensor_empty": Difference(
        keywords="fold_single_use_only"
    ),
    "transform.get_parent_op": Difference(
        angled="isolated_from_above allow_empty_results op_name deduplicate nth_parent"
    ),
    "transform.include": Difference(keywords="arg_attrs res_attrs"),
    "transform.loop.peel": Difference(
        keywords="peel_front fail_if_already_divisible",
        inherent={"partial_as_if": _OFF.usual},
        opaque=r"partial_as_if\s*=\s*true",
    ),
    "transform.print": Difference(keywords="name assume_verified use_local_scope skip_regions"),
    "transform.split_handle": Difference(
        keywords="pass_through_empty_handle fail_on_payload_too_small overflow_result"
    ),
    "transform.structured.bufferize_to_allocation": Difference(
        angled="memory_space memcpy_op alloc_op bufferize_destination_only emit_dealloc"
    ),
    "transform.structured.fuse": Difference(
        keywords="apply_cleanup use_forall", segments=4, opaque=rf"{_TILE_HINTS}|\*"
    ),
    "transform.structured.fuse_into_containing_op": Difference(opaque=_TILE_HINTS),
    "transform.structured.lower_pack": Difference(keywords="lowerPadLikeWithInsertSlice"),
    "transform.structured.lower_unpack": Difference(
        keywords="lowerUnpadLikeWithExtractSlice", rules=others.WithCopyHandle
    ),
    "transform.structured.pad": Difference(
        angled="padding_values padding_dimensions nofold_flags transpose_paddings copy_back_op"
    ),
    "transform.structured.pad_tiling_interface": Difference(keywords="padding_values"),
    "transform.structured.tile_using_for": Difference(
        renamed={"interchange": "static_interchange"}, segments=5, opaque=rf"{_TILE_HINTS}|\*"
    ),
    "transform.tensor.make_loop_independent": Difference(keywords="num_loops"),
}
