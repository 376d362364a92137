// RUN: padopt %s --pad=4 | FileCheck %s

// CHECK-LABEL: @complex
// CHECK: complex.constant [0.000000e+00 : f32, 0.000000e+00 : f32]
// CHECK: linalg.dot ins({{.*}} : tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>)
func.func @complex(%x: tensor<3xcomplex<f32>>, %y: tensor<complex<f32>>) -> tensor<complex<f32>> {
  %r = linalg.dot ins(%x, %x : tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) outs(%y : tensor<complex<f32>>) -> tensor<complex<f32>>
  return %r : tensor<complex<f32>>
}

// CHECK-LABEL: @no_constants
// CHECK: ub.poison : ui8
// CHECK: linalg.copy ins({{.*}} : tensor<4xui8>)
func.func @no_constants(%x: tensor<3xui8>) -> tensor<3xui8> {
  %r = linalg.copy ins(%x : tensor<3xui8>) outs(%x : tensor<3xui8>) -> tensor<3xui8>
  return %r : tensor<3xui8>
}

// CHECK-LABEL: @booleans
// CHECK: arith.constant true
// CHECK: linalg.reduce { arith.andi } ins({{.*}} : tensor<4xi1>)
func.func @booleans(%x: tensor<3xi1>, %y: tensor<i1>) -> tensor<i1> {
  %r = linalg.reduce { arith.andi } ins(%x : tensor<3xi1>) outs(%y : tensor<i1>) dimensions = [0]
  return %r : tensor<i1>
}

// CHECK-LABEL: @effects
// CHECK: scf.if
// CHECK-NEXT: vector.print
func.func @effects(%x: tensor<3xf32>) -> tensor<3xf32> {
  %r = linalg.map ins(%x : tensor<3xf32>) outs(%x : tensor<3xf32>) (%e: f32, %o: f32) {
    vector.print %e : f32
    linalg.yield %e : f32
  }
  return %r : tensor<3xf32>
}
