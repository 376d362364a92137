// RUN: padopt %s --bucket='7 otherwise=assert outline=true' --canonicalize --cse --require-static --verify-equivalence | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK:         cf.assert {{.*}} "the size is above the largest bucket, 7"
// CHECK:         %[[CACHE:.*]] = tensor.pad %arg0
// CHECK:         call @main_7(%[[CACHE]], %arg1, %dim)

// The new key goes in at the real length.
// CHECK-LABEL: func.func @main_7(%arg0: tensor<8x2xf32>, %arg1: tensor<1x2xf32>, %arg2: index) -> tensor<8x2xf32>
// CHECK-NEXT:    tensor.insert_slice %arg1 into %arg0[%arg2, 0] [1, 2] [1, 1]
func.func @main(%cache: tensor<?x2xf32>, %key: tensor<1x2xf32>) -> tensor<?x2xf32> {
  %keys = tensor.concat dim(0) %cache, %key : (tensor<?x2xf32>, tensor<1x2xf32>) -> tensor<?x2xf32>
  return %keys : tensor<?x2xf32>
}
