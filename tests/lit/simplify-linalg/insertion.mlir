// RUN: padopt %s --simplify-linalg --simplify-linalg --verify-equivalence | FileCheck %s

// The second run finds a slice that is updated and put back, and leaves it.
// CHECK-LABEL: @spread
// CHECK-NEXT: %[[PLACE:.*]] = tensor.extract_slice %arg1[1, 1] [1, 3] [1, 2] : tensor<2x7xf32> to tensor<3xf32>
// CHECK-NEXT: %[[COPY:.*]] = linalg.copy ins(%arg0 : tensor<3xf32>) outs(%[[PLACE]] :
// CHECK-NEXT: tensor.insert_slice %[[COPY]] into %arg1[1, 1] [1, 3] [1, 2]
func.func @spread(%x: tensor<3xf32>, %y: tensor<2x7xf32>) -> tensor<2x7xf32> {
  %r = tensor.insert_slice %x into %y[1, 1] [1, 3] [1, 2] : tensor<3xf32> into tensor<2x7xf32>
  return %r : tensor<2x7xf32>
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: linalg.copy
func.func @left_alone(%x: tensor<1xf32>, %y: tensor<3xf32>, %i: tensor<1xindex>, %j: tensor<3xindex>,
    %t: tensor<3xf32, "tag">) -> (tensor<3xf32>, tensor<3xindex>, tensor<3xf32, "tag">) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %in_a_loop = scf.for %n = %c0 to %c2 step %c1 iter_args(%all = %y) -> tensor<3xf32> {
    %next = tensor.insert_slice %x into %all[%n] [1] [1] : tensor<1xf32> into tensor<3xf32>
    scf.yield %next : tensor<3xf32>
  }
  %indices = tensor.insert_slice %i into %j[1] [1] [1] : tensor<1xindex> into tensor<3xindex>
  %encoded = tensor.insert_slice %x into %t[1] [1] [1] : tensor<1xf32> into tensor<3xf32, "tag">
  return %in_a_loop, %indices, %encoded : tensor<3xf32>, tensor<3xindex>, tensor<3xf32, "tag">
}
