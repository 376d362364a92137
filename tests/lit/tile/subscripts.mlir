// RUN: padopt %s --split-input-file --tile=2,0 --verify-equivalence | FileCheck %s

#both = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @index_and_constant_offset
// CHECK: scf.for %[[I:.*]] = %c0
// CHECK: tensor.extract_slice %arg0[%[[I]], 0] [5, 2]
// CHECK: %[[INDEX:.*]] = linalg.index 0
// CHECK-NEXT: %[[MOVED:.*]] = affine.apply #{{.*}}%[[I]]{{.*}}%[[INDEX]]
// CHECK-NEXT: arith.addi %{{.*}}, %[[MOVED]]
func.func @index_and_constant_offset(%x: tensor<9x2xindex>, %y: tensor<6x5xindex>) -> tensor<6x5xindex> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i + 3, j mod 2)>, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<9x2xindex>) outs(%y : tensor<6x5xindex>) {
  ^bb0(%e: index, %o: index):
    %i = linalg.index 0 : index
    %sum = arith.addi %e, %i : index
    linalg.yield %sum : index
  } -> tensor<6x5xindex>
  return %r : tensor<6x5xindex>
}

// -----

// Without taps, the input need not hold any element, so the loop must not run.
// CHECK-LABEL: @window_may_be_empty
// CHECK: %[[UPPER:.*]] = arith.select
// CHECK: scf.for {{.*}} to %[[UPPER]]
func.func @window_may_be_empty(%x: tensor<?xf32>, %w: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @buffers
// CHECK: scf.for
// CHECK: memref.subview %arg0{{.*}} to memref<?x3xf32, strided<[3, 1], offset: ?>>
// CHECK: linalg.transpose
func.func @buffers(%x: memref<5x3xf32>, %y: memref<5x3xf32>) {
  linalg.transpose ins(%x : memref<5x3xf32>) outs(%y : memref<5x3xf32>) permutation = [0, 1]
  return
}
