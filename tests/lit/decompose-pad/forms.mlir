// RUN: padopt %s --decompose-pad --verify-equivalence | FileCheck %s

// CHECK-LABEL: @sizes_are_sums
// CHECK: %[[ROWS:.*]] = tensor.dim %arg0
// CHECK: %[[ABOVE:.*]] = arith.addi %[[ROWS]], %arg1
// CHECK: %[[ALL:.*]] = arith.addi %[[ABOVE]], %c1
// CHECK: %[[EMPTY:.*]] = tensor.empty(%[[ALL]]) : tensor<?x6xf32>
// CHECK: %[[FULL:.*]] = linalg.fill ins(%arg2 : f32) outs(%[[EMPTY]]
// CHECK: tensor.insert_slice %arg0 into %[[FULL]][%arg1, 2]
func.func @sizes_are_sums(%t: tensor<?x4xf32>, %above: index, %edge: f32) -> tensor<?x6xf32> {
  %wide = tensor.pad %t low[%above, 2] high[1, 0] {
  ^bb0(%y: index, %x: index):
    tensor.yield %edge : f32
  } : tensor<?x4xf32> to tensor<?x6xf32>
  return %wide : tensor<?x6xf32>
}

// CHECK-LABEL: @value_from_the_region
// CHECK: %[[HALF:.*]] = arith.constant 5.0
// CHECK: %[[EDGE:.*]] = arith.mulf %arg1, %[[HALF]]
// CHECK: linalg.fill ins(%[[EDGE]] : f32)
func.func @value_from_the_region(%t: tensor<3xf32>, %level: f32) -> tensor<5xf32> {
  %wide = tensor.pad %t low[1] high[1] {
  ^bb0(%x: index):
    %half = arith.constant 0.5 : f32
    %edge = arith.mulf %level, %half : f32
    tensor.yield %edge : f32
  } : tensor<3xf32> to tensor<5xf32>
  return %wide : tensor<5xf32>
}

// CHECK-LABEL: @value_by_position
// CHECK: tensor.generate
// CHECK-NEXT: ^bb0(%[[X:.*]]: index):
// CHECK-NEXT: tensor.yield %[[X]]
func.func @value_by_position(%t: tensor<3xindex>) -> tensor<6xindex> {
  %wide = tensor.pad %t low[1] high[2] {
  ^bb0(%x: index):
    tensor.yield %x : index
  } : tensor<3xindex> to tensor<6xindex>
  return %wide : tensor<6xindex>
}

// At the positions of the source, this region would read out of bounds.
// CHECK-LABEL: @mirror
// CHECK: tensor.generate
// CHECK: scf.if
// CHECK: else
// CHECK: arith.subi
func.func @mirror(%t: tensor<4xf32>) -> tensor<6xf32> {
  %c2 = arith.constant 2 : index
  %wide = tensor.pad %t low[2] high[0] {
  ^bb0(%x: index):
    %mirrored = arith.subi %c2, %x : index
    %element = tensor.extract %t[%mirrored] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<4xf32> to tensor<6xf32>
  return %wide : tensor<6xf32>
}

// With no padding at run time, the original never divides.
// CHECK-LABEL: @division_that_may_not_run
// CHECK: else
// CHECK-NEXT: arith.divui
func.func @division_that_may_not_run(%t: tensor<2xindex>, %n: index) -> tensor<?xindex> {
  %c6 = arith.constant 6 : index
  %wide = tensor.pad %t low[0] high[%n] {
  ^bb0(%x: index):
    %share = arith.divui %c6, %n : index
    tensor.yield %share : index
  } : tensor<2xindex> to tensor<?xindex>
  return %wide : tensor<?xindex>
}

// The verifier rejects a static offset at the end, even for an empty slice.
// CHECK-LABEL: @empty_source_at_the_end
// CHECK: tensor.insert_slice %arg0 into %{{.*}}[%c2] [0] [1]
func.func @empty_source_at_the_end(%t: tensor<0xf32>, %edge: f32) -> tensor<2xf32> {
  %wide = tensor.pad %t low[2] high[0] {
  ^bb0(%x: index):
    tensor.yield %edge : f32
  } : tensor<0xf32> to tensor<2xf32>
  return %wide : tensor<2xf32>
}
