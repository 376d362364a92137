// RUN: padopt %s --fold-constants --verify-equivalence | FileCheck %s

// The file holds these elements, so the new global has them, and the old one goes.
// CHECK-NOT: @bias =
// CHECK: util.global private @bias_folded = dense<[1, 2, 3, 0]> : tensor<4xi32>
util.global private @bias = dense<[1, 2, 3]> : tensor<3xi32>

// These are loaded at run time, so they are padded once, in an initializer.
// CHECK: util.global private @scale = #flow.parameter.named
// CHECK-NEXT: util.global private @scale_folded : tensor<4xi32>
// CHECK-NEXT: util.initializer {
// CHECK: %[[PADDED:.*]] = tensor.pad
// CHECK: util.global.store %[[PADDED]], @scale_folded
util.global private @scale = #flow.parameter.named<"model"::"scale"> : tensor<3xi32>

// CHECK: util.func public @main
// CHECK-NEXT: util.global.load @bias_folded
// CHECK-NEXT: util.global.load @scale_folded
// CHECK-NEXT: arith.muli
util.func public @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = arith.constant 0 : i32
  %bias = util.global.load @bias : tensor<3xi32>
  %b = tensor.pad %bias low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<3xi32> to tensor<4xi32>
  %scale = util.global.load @scale : tensor<3xi32>
  %s = tensor.pad %scale low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<3xi32> to tensor<4xi32>
  %product = arith.muli %x, %s : tensor<4xi32>
  %y = arith.addi %product, %b : tensor<4xi32>
  util.return %y : tensor<4xi32>
}
