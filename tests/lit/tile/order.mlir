// RUN: padopt %s --pad=2 --tile=2,2 --verify-equivalence --remarks 2>&1 >/dev/null | FileCheck %s
// RUN: padopt %s --tile=2 2>&1 >/dev/null | FileCheck %s --check-prefix=SHORT
// SHORT: no linalg op has 1 loop
// SHORT: note: linalg.reduce has loops: 2, operands: 2

// A mask does not make the order matter.
// CHECK: masked the added iterations
// CHECK: tiled linalg.generic by 2x2
func.func @count(%x: tensor<3x5xi32>, %start: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<3x5xi32>) outs(%start : tensor<i32>) dimensions = [0, 1]
    (%e: i32, %count: i32) {
      %one = arith.constant 1 : i32
      %next = arith.addi %count, %one : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}

// In another order a partial sum could overflow, and be poison.
// CHECK: [order-matters]
func.func @no_overflow(%x: tensor<4x6xi8>, %start: tensor<i8>) -> tensor<i8> {
  %r = linalg.reduce ins(%x : tensor<4x6xi8>) outs(%start : tensor<i8>) dimensions = [0, 1]
    (%e: i8, %sum: i8) {
      %next = arith.addi %sum, %e overflow<nsw> : i8
      linalg.yield %next : i8
    }
  return %r : tensor<i8>
}

// This condition depends on the accumulator.
// CHECK: [order-matters]
func.func @until_positive(%x: tensor<4x6xi32>, %start: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<4x6xi32>) outs(%start : tensor<i32>) dimensions = [0, 1]
    (%e: i32, %sum: i32) {
      %zero = arith.constant 0 : i32
      %done = arith.cmpi sgt, %sum, %zero : i32
      %more = arith.addi %sum, %e : i32
      %next = arith.select %done, %sum, %more : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}
