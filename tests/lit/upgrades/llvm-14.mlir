// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

builtin.func @f(%x: f32, %n: index, %m: memref<?x?xf32>, %t: tensor<?x?xi8>, %c: i1, %v: vector<2x[4x8]xf32>, %w: vector<4x2xf32>) -> f32 {
  %0 = arith.maxf %x, %x : f32
  %1 = math.abs %0 : f32
  %2 = select %c, %0, %1 : f32
  %3 = bufferization.to_tensor %m : memref<?x?xf32>
  %4 = bufferization.to_memref %3 : memref<?x?xf32>
  %5 = linalg.init_tensor [%n, %n] : tensor<?x?xi32>
  %6 = linalg.matmul_unsigned ins(%t, %t : tensor<?x?xi8>, tensor<?x?xi8>) outs(%5 : tensor<?x?xi32>) -> tensor<?x?xi32>
  %7 = linalg.soft_plus_2d ins(%3 : tensor<?x?xf32>) outs(%3 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %8 = tensor.pad %3 nofold low[%n, 0] high[1, %n] {
  ^bb0(%i: index, %j: index):
    tensor.yield %2 : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %9 = tensor.expand_shape %8 [[0, 1], [2]] : tensor<?x?xf32> into tensor<1x?x?xf32>
  %10 = vector.multi_reduction <add>, %w [0, 1] : vector<4x2xf32> to f32
  %11 = arith.constant dense<1.0> : vector<f32>
  %12 = vector.extractelement %11[] : vector<f32>
  %k = arith.constant 3 : i32
  switch %k : i32, [default: ^end(%2 : f32), 1: ^end(%1 : f32)]
^end(%r: f32):
  return %r : f32
}
