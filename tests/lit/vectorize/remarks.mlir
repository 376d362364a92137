// RUN: padopt %s --vectorize=max-elements=16 --remarks -o /dev/null 2>&1 | FileCheck %s

func.func @sizes(%small: tensor<2x8xf32>, %large: tensor<4x8xf32>, %any: tensor<?xf32>) {
  // CHECK: vectorized linalg.exp as 2x8, with dim 1 along the lanes
  %0 = linalg.exp ins(%small : tensor<2x8xf32>) outs(%small : tensor<2x8xf32>) -> tensor<2x8xf32>
  // CHECK: not vectorized: its loops span 32 elements, over the limit of 16 [too-large]
  %1 = linalg.exp ins(%large : tensor<4x8xf32>) outs(%large : tensor<4x8xf32>) -> tensor<4x8xf32>
  // CHECK: not vectorized: no constant bounds the size of dim 0 [no-static-bound]
  %2 = linalg.exp ins(%any : tensor<?xf32>) outs(%any : tensor<?xf32>) -> tensor<?xf32>
  return
}
