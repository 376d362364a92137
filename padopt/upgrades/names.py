"""Ops that were only renamed, and how old a name shows a file to be."""

LAST_OLD_VERSION = 21


def _moved(dialect: str, names: str) -> dict[str, str]:
    """A map from old names to names in `dialect`, from words that are `name` or `old=new`."""
    pairs = (word.split("=") for word in names.split())
    return {pair[0]: f"{dialect}.{pair[-1]}" for pair in pairs}


def _within(old_dialect: str, moved: dict[str, str]) -> dict[str, str]:
    return {f"{old_dialect}.{old}": new for old, new in moved.items()}


# The standard dialect's ops were written bare, or with `std.`. These had left it by LLVM 14.
_STANDARD_13 = (
    _moved(
        "arith",
        "addf addi subf subi mulf muli divf remf negf cmpf cmpi sitofp uitofp fptosi fptoui"
        " index_cast trunci bitcast maxsi maxui minsi minui maxf=maximumf minf=minimumf"
        " and=andi or=ori xor=xori divi_signed=divsi divi_unsigned=divui remi_signed=remsi"
        " remi_unsigned=remui ceildivi_signed=ceildivsi floordivi_signed=floordivsi"
        " shift_left=shli shift_right_signed=shrsi shift_right_unsigned=shrui"
        " sexti=extsi zexti=extui fpext=extf fptrunc=truncf",
    )
    | _moved(
        "math",
        "absf ceilf=ceil floorf=floor copysign fmaf=fma atan atan2 cos sin tanh exp exp2 expm1"
        " log log10 log1p log2 powf rsqrt sqrt",
    )
    | _moved("complex", "addcf=add subcf=sub create_complex=create re im")
    | _moved(
        "memref",
        "alloc alloca dealloc load store subview view transpose prefetch dma_start dma_wait"
        " assume_alignment atomic_rmw generic_atomic_rmw atomic_yield memref_cast=cast"
        " memref_reshape=reshape memref_reinterpret_cast=reinterpret_cast global_memref=global"
        " get_global_memref=get_global",
    )
    | _moved(
        "tensor",
        "subtensor=extract_slice subtensor_insert=insert_slice extract_element=extract"
        " tensor_cast=cast dynamic_tensor_from_elements=generate yield",
    )
    | {"dim": "tensor.dim memref.dim", "rank": "tensor.rank memref.rank"}
)
_STANDARD_14 = (
    _moved("cf", "br cond_br switch assert")
    | _moved("func", "return call call_indirect")
    | {"select": "arith.select", "constant": "arith.constant func.constant complex.constant"}
)
_LINALG_13 = _moved(
    "linalg",
    "conv_1d_input_nwc_filter_wcf=conv_1d_nwc_wcf conv_1d_ncw=conv_1d_ncw_fcw"
    " conv_2d_input_nhwc_filter_hwcf=conv_2d_nhwc_hwcf conv_2d_nchw=conv_2d_nchw_fchw"
    " conv_2d_nhwc=conv_2d_nhwc_fhwc conv_2d_input_nhwc_filter_ohwi_poly=conv_2d_nhwc_fhwc"
    " conv_2d_input_nhwc_filter_ohwi_poly_q=conv_2d_nhwc_fhwc_q"
    " conv_3d_input_ndhwc_filter_dhwcf=conv_3d_ndhwc_dhwcf conv_3d_ncdhw=conv_3d_ncdhw_fcdhw"
    " depthwise_conv_2d_input_nhwc_filter_hwc=depthwise_conv_2d_nhwc_hwc"
    " depthwise_conv_2d_input_nhwc_filter_hwc_poly=depthwise_conv_2d_nhwc_hwc"
    " depthwise_conv_2d_input_nhwc_filter_hwcf=depthwise_conv_2d_nhwc_hwcm"
    " depthwise_conv1D_nw=depthwise_conv_1d_nwc_wc"
    " depthwise_conv2D_nhw=depthwise_conv_2d_nhwc_hwc"
    " depthwise_conv2D_nhw_q=depthwise_conv_2d_nhwc_hwc_q"
    " depthwise_conv2D_nhwc=depthwise_conv_2d_nhwc_hwcm"
    " depthwise_conv2D_nhwc_q=depthwise_conv_2d_nhwc_hwcm_q",
) | {
    f"{op}_{types}": f"linalg.{op}"
    for op in ("dot", "matvec", "vecmat", "matmul", "batch_matmul")
    for types in ("i8_i8_i32", "i16_i16_i32", "i32_i32_i32")
}

RENAMED = (
    _STANDARD_13
    | _STANDARD_14
    | _within("linalg", _LINALG_13)
    | _within("tensor", _moved("linalg", "pack unpack"))
    | _within("arith", _moved("arith", "maxf=maximumf minf=minimumf addui_carry=addui_extended"))
    | _moved("builtin", "module unrealized_conversion_cast")
    | {
        "func": "func.func",
        "builtin.func": "func.func",
        "math.abs": "math.absf",
        "memref.clone": "bufferization.clone",
        "bufferization.to_memref": "bufferization.to_buffer",
        "scf.foreach_thread": "scf.forall",
        "scf.foreach_thread.perform_concurrently": "scf.forall.in_parallel",
        "scf.foreach_thread.parallel_insert_slice": "tensor.parallel_insert_slice",
        "linalg.conv_2d_ngchw_fgchw": "linalg.conv_2d_ngchw_gfchw",
    }
)
"""For each old name, without `std.`, the names that it may have today."""

_LAST_VERSIONS = {
    13: [
        *_STANDARD_13,
        *_within("linalg", _LINALG_13),
        *("linalg.pad_tensor", "linalg.simple_pad", "module"),
        *("linalg.tensor_reshape", "linalg.tensor_expand_shape", "linalg.tensor_collapse_shape"),
    ],
    15: [*_STANDARD_14, "func", "builtin.func", "linalg.init_tensor", "math.abs"],
    17: ["arith.maxf", "arith.minf", "scf.foreach_thread"],
}
_LAST_VERSION_OF = {name: version for version, names in _LAST_VERSIONS.items() for name in names}


def last_version(name: str) -> int:
    """A version of LLVM after which none read the old spelling."""
    return _LAST_VERSION_OF.get(name.removeprefix("std."), LAST_OLD_VERSION)
