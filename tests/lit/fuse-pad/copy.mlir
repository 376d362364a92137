// RUN: padopt %s --fuse-pad=copy=true --verify-equivalence | FileCheck %s

// CHECK-LABEL: @argument
// CHECK: %[[INTERIOR:.*]] = tensor.extract_slice %{{.*}}[1] [%{{.*}}] [1]
// CHECK-NEXT: linalg.copy ins(%arg0 : tensor<?xf32>) outs(%[[INTERIOR]] :
// CHECK-NOT: tensor.pad
func.func @argument(%x: tensor<?xf32>, %edge: f32) -> tensor<?xf32> {
  %wide = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %edge : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %wide : tensor<?xf32>
}

// A pad in a loop is left for hoisting.
// CHECK-LABEL: @in_a_loop
// CHECK-NOT: linalg.copy
// CHECK: tensor.pad
func.func @in_a_loop(%x: tensor<2xf32>, %y: tensor<3xf32>, %edge: f32) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %n = %c0 to %c2 step %c1 iter_args(%sum = %y) -> tensor<3xf32> {
    %wide = tensor.pad %x low[1] high[0] {
    ^bb0(%i: index):
      tensor.yield %edge : f32
    } : tensor<2xf32> to tensor<3xf32>
    %next = arith.addf %sum, %wide : tensor<3xf32>
    scf.yield %next : tensor<3xf32>
  }
  return %r : tensor<3xf32>
}

// A source with another reader keeps a tensor of its own.
// CHECK-LABEL: @read_twice
// CHECK: %[[Y:.*]] = linalg.exp {{.*}} outs(%arg0 :
// CHECK: linalg.negf ins(%[[Y]] :
// CHECK: linalg.copy ins(%[[Y]] :
// CHECK-NOT: tensor.pad
func.func @read_twice(%x: tensor<2xf32>, %edge: f32) -> (tensor<2xf32>, tensor<3xf32>) {
  %y = linalg.exp ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  %z = linalg.negf ins(%y : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  %wide = tensor.pad %y low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %edge : f32
  } : tensor<2xf32> to tensor<3xf32>
  return %z, %wide : tensor<2xf32>, tensor<3xf32>
}
