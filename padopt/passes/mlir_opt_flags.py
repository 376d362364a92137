"""The well-known flags that only mlir-opt has, and what to tell a user who gives one to padopt."""

from fnmatch import fnmatchcase

# A `*` stands for a family of passes. padopt's own flags and installed passes are looked up first.
_PASSES = """
    acc-* affine-* amdgpu-* arith-* arm-* async-* buffer-deallocation* buffer-hoisting
    buffer-loop-hoisting buffer-results-to-out-params bufferization-lower-deallocations
    composite-fixed-point-pass control-flow-sink convert-* drop-equivalent-buffer-results
    duplicate-function-elimination
    eliminate-empty-tensors empty-tensor-to-alloc-tensor expand-realloc expand-strided-metadata
    finalize-memref-to-llvm flatten-memref fold-memref-alias-ops fold-tensor-subset-ops
    generate-runtime-verification gpu-* int-range-optimizations lift-cf-to-scf
    linalg-block-pack-matmul linalg-detensorize linalg-fold-into-elementwise
    linalg-fold-unit-extent-dims linalg-fuse-elementwise-ops linalg-inline-scalar-operands
    linalg-morph-ops linalg-specialize-generic-ops llvm-*-* loop-invariant-subset-hoisting
    lower-affine lower-host-to-llvm lower-quant-ops lower-sparse-* lower-vector-* math-* mem2reg
    memref-* normalize-memrefs nvgpu-* nvvm-* omp-offload-* one-shot-bufferize openacc-*
    optimize-allocation-liveness outline-shape-computation ownership-based-buffer-deallocation
    print-ir print-op-stats promote-buffers-to-stack reconcile-unrealized-casts reify-result-shapes
    remove-dead-values remove-shape-constraints rocdl-* sccp scf-* shard-partition
    sharding-propagation simplify-depthwise-conv snapshot-op-locations sparse-* sparsification
    sparsification-and-bufferization sparsifier spirv-* sroa symbol-privatize test-*
    topological-sort tosa-* transform-dialect-check-uses transform-infer-effects view-op-graph
    xegpu-*
"""
_OUTPUT_FLAGS = """
    emit-bytecode emit-bytecode-version mlir-pretty-debuginfo
    mlir-print-elementsattrs-with-hex-if-larger mlir-print-skip-regions mlir-print-unique-ssa-ids
    mlir-print-value-users mlir-use-nameloc-as-prefix output-split-marker
"""


def known_names() -> list[str]:
    return [name for name in (_PASSES + _OUTPUT_FLAGS).split() if "*" not in name]


def is_mlir_opt_flag(name: str) -> bool:
    return _matches(name, _PASSES) or _matches(name, _OUTPUT_FLAGS)


def advice(name: str, options: str) -> str:
    """The message for one of these flags, with the pipe that runs it."""
    from shlex import quote

    flag = f"--{name}={quote(options)}" if options else f"--{name}"
    kind = "pass" if _matches(name, _PASSES) else "flag"
    verb = "is" if name in known_names() else "looks like"
    return (
        f"'--{name}' {verb} a {kind} of mlir-opt that padopt does not have; "
        f"use a pipe: padopt FILE PASSES | mlir-opt {flag}"
    )


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())
