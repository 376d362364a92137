#!/bin/sh
# Takes tensors on stdin, and gives the LLVM dialect on stdout, with LLVM 22.
# The arguments are further passes for mlir-opt, which run once there are buffers and loops.
set -eu
export LC_ALL=C

# The stages pass files and not a pipe, so that a failure in any of them ends the script.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A to_tensor reads its buffer when it is used, and a clean-up would merge reads across a write.
cat > "$work/input.mlir"
clean_up='--canonicalize --cse'
if grep -q 'bufferization\.to_tensor' "$work/input.mlir"; then clean_up=; fi
mlir-opt-22 "$work/input.mlir" -o "$work/clean.mlir" \
  --lower-affine --convert-elementwise-to-linalg $clean_up

# Bufferization may overwrite any argument, and a caller in C expects to keep its inputs.
# The program's own casts get a mark, which keeps them out of the next edit.
sed -E 's/(= memref\.cast %[^ ]+) :/\1 {given} :/
/^ *func\.func .*llvm\.emit_c_interface/ { /bufferization\.writable/ b
  s/%arg[0-9]+: tensor<([^<>]|<[^<>]*>)*>/& {bufferization.writable = false}/g
  s/(writable = false)\} \{/\1, /g
}' "$work/clean.mlir" > "$work/tensors.mlir"

mlir-opt-22 "$work/tensors.mlir" -o "$work/casts.mlir" \
  --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map'

# At a call or a return, LLVM 22 casts a slice with dynamic strides to a contiguous type, though its
# rows have gaps, as those of an unpadded result do. Each such cast becomes a copy.
rows='([0-9?]+x)+\?x[^,]*'
sed -E 's/(%[^ ]+) = memref\.cast (%[^ ]+) : (.*strided.*) to memref<('"$rows"')>$/\
\1.view = bufferization.to_tensor \2 restrict : \3 to tensor<\4>\
\1.copy = bufferization.alloc_tensor() copy(\1.view) : tensor<\4>\
\1 = bufferization.to_buffer \1.copy : tensor<\4> to memref<\4>/' \
  "$work/casts.mlir" > "$work/copies.mlir"

# The buffers of tiles leave their loops. None goes on the stack: one that stays in an scf.forall
# or an scf.if would take more of it in each iteration.
mlir-opt-22 "$work/copies.mlir" -o "$work/buffers.mlir" --one-shot-bufferize \
  --canonicalize --cse --canonicalize --buffer-loop-hoisting --drop-equivalent-buffer-results \
  --buffer-deallocation-pipeline --convert-bufferization-to-memref

# LLVM gets what the polynomials below get wrong: the sine or cosine of a large number, and
# atan2(0, 0). A strided copy becomes loops, and not a slow call of MLIR's runtime library.
float='((vector<[0-9]+x)?b?f[0-9]+>?)'
sed -E -e 's/= math\.(sin|cos) (%[^ ]+) [^:]*: '"$float"'$/= llvm.intr.\1(\2) : (\3) -> \3/' \
  -e 's/= math\.atan2 (%[^ ]+ %[^ ]+) [^:]*: '"$float"'$/= llvm.intr.atan2(\1) : (\2, \2) -> \2/' \
  -e '/strided/ s/memref\.copy (%[^ ]+), (%[^ ]+) : ([^*]*) to ([^*]*)$/linalg.copy ins(\1 : \3) outs(\2 : \4)/' \
  "$work/buffers.mlir" > "$work/loops.mlir"

# What is not yet vectors becomes scalar loops, and everything becomes the LLVM dialect.
# exp, erf, tanh and their kin become polynomials, which work on whole vectors.
mlir-opt-22 "$work/loops.mlir" -o "$work/llvm.mlir" \
  --convert-linalg-to-loops "$@" --scf-forall-to-for \
  --test-math-polynomial-approximation --convert-math-to-funcs=min-width-of-fpowi-exponent=64 \
  --lower-vector-mask --lower-vector-multi-reduction --convert-vector-to-scf \
  --memref-expand --expand-strided-metadata --affine-expand-index-ops --lower-affine --arith-expand --canonicalize --cse \
  --convert-math-to-llvm --convert-math-to-libm --convert-scf-to-cf \
  --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts

# mlir-opt leaves an op that no pass converts as it is, and still succeeds. So try to translate
# the result, less its weights, which would take most of the time.
sed '/^ *llvm\.mlir\.global /s/(dense[^)]*)/()/' "$work/llvm.mlir" > "$work/code.mlir"
mlir-translate-22 --mlir-to-llvmir "$work/code.mlir" -o /dev/null
cat "$work/llvm.mlir"
