// RUN: padopt %s > %t
// RUN: padopt %s --tile=2,2 --remarks 2> %t.remarks | diff - %t
// RUN: FileCheck %s < %t.remarks

// Splitting only the outer loop of the hash keeps its order.
// RUN: padopt %s --tile=2,0 --lines=1:25 --verify-equivalence --strict | FileCheck %s --check-prefix=OUTER
// OUTER: scf.for

#both = affine_map<(i, j) -> (i, j)>

// CHECK: [order-matters]
// CHECK: hint: of dims 0, 1, tile only the first
func.func @hash(%x: tensor<3x5xi32>, %seed: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<3x5xi32>) outs(%seed : tensor<i32>) dimensions = [0, 1]
    (%e: i32, %h: i32) {
      %prime = arith.constant 31 : i32
      %scaled = arith.muli %h, %prime : i32
      %next = arith.addi %scaled, %e : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}

// CHECK: %x is indexed by d0 floordiv 3{{.*}} [unsupported-map]
// CHECK: hint: tile dim 0 by a multiple of 3, or by 0
func.func @upsample(%x: tensor<2x4xf32>, %y: tensor<6x4xf32>) -> tensor<6x4xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i floordiv 3, j)>, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<2x4xf32>) outs(%y : tensor<6x4xf32>) {
  ^bb0(%e: f32, %o: f32):
    linalg.yield %e : f32
  } -> tensor<6x4xf32>
  return %r : tensor<6x4xf32>
}

// CHECK: [empty-op]
func.func @empty(%x: tensor<0x4xf32>) -> tensor<0x4xf32> {
  %r = linalg.exp ins(%x : tensor<0x4xf32>) outs(%x : tensor<0x4xf32>) -> tensor<0x4xf32>
  return %r : tensor<0x4xf32>
}

!blocked = memref<4x4xf32, affine_map<(i, j) -> (i floordiv 2, j, i mod 2)>>

// CHECK: [unsupported-layout]
func.func @layout(%x: !blocked) {
  linalg.exp ins(%x : !blocked) outs(%x : !blocked)
  return
}
