// RUN: padopt %s --pad='dims=0,2 multiple-of=2,8' --verify-equivalence | FileCheck %s --check-prefix=DIMS
// DIMS: linalg.matmul {tag} ins({{.*}} : tensor<4x8xf32>, tensor<8x7xf32>) outs({{.*}} : tensor<4x7xf32>)

// RUN: padopt %s --pad=nofold=0,1,0 | FileCheck %s --check-prefix=NOFOLD
// NOFOLD: %[[B:.*]] = tensor.pad %arg1 nofold low[0, 0] high[0, 0]
// NOFOLD: linalg.matmul {tag} ins(%arg0, %[[B]] : {{.*}} outs(%arg2 :

// RUN: padopt %s --pad='4 copy-back=linalg.copy' --verify-equivalence | FileCheck %s --check-prefix=COPY
// COPY: %[[SLICE:.*]] = tensor.extract_slice
// COPY: linalg.copy ins(%[[SLICE]] : tensor<3x7xf32>) outs(%arg2 :

// RUN: padopt %s --pad='4 copy-back=bufferization.materialize_in_destination' | FileCheck %s --check-prefix=PLACE
// PLACE: bufferization.materialize_in_destination %{{.*}} in %arg2

// RUN: padopt %s --pad --remarks 2>&1 | FileCheck %s --check-prefix=FITS
// FITS: remark: left linalg.matmul alone: its operands fit [already-fits]

// RUN: padopt %s --pad='4 values=1,1,0' 2>&1 | FileCheck %s --check-prefix=HARM
// HARM: warning: the given padding values may change the result [harmful-padding-value]
// HARM: hint: leave them out

// RUN: padopt %s --pad=op=linalg.matmull --pad=2,2 --pad=dims=3 --pad=nofold=1,1 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: warning: --pad matches no op: there is no structured op named 'linalg.matmull'{{.*}}did you mean
// NONE: warning: --pad matches no op: no linalg op has 2 loops
// NONE: warning: --pad matches no op: no linalg op has a dim 3
// NONE: warning: --pad matches no op: no linalg op has 2 operands

// RUN: not padopt %s --pad='dims=0,1 multiple-of=2,2,2' 2>&1 | FileCheck %s --check-prefix=COUNTS
// COUNTS: 'multiple-of' has 3 numbers, but 'dims' has 2
// RUN: not padopt %s --pad=dims=1,1 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: 'dims' names a dim twice
// RUN: not padopt %s --pad='4 values=1e99,0,0' --strict 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: 1e+99 is not a value of f32 [value-does-not-fit]
// RUN: not padopt %s --pad=9223372036854775807 --strict 2>&1 | FileCheck %s --check-prefix=LARGE
// LARGE: [size-too-large]

func.func @main(%a: tensor<3x5xf32>, %b: tensor<5x7xf32>, %c: tensor<3x7xf32>) -> tensor<3x7xf32> {
  %r = linalg.matmul {tag} ins(%a, %b : tensor<3x5xf32>, tensor<5x7xf32>) outs(%c : tensor<3x7xf32>) -> tensor<3x7xf32>
  return %r : tensor<3x7xf32>
}
