// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect
// RUN: %if llvm %{ mlir-opt-22 --allow-unregistered-dialect %s | %expect %}
// Every builtin type and attribute, blocks, successors, locations and resources.
#m = affine_map<(i, j)[n] -> (i + n * 2 - 3, j floordiv 4, -i, (i + j) mod 3, i ceildiv n)>
#s = affine_set<(i)[n] : (i >= 0, n - i <= 4, i == n, i>=2)>
#e = affine_set<(i) : ()>
!t = tuple<i32, tensor<*xf32>, vector<[4]x2xi8>, memref<?x0xf32, strided<[?, 1], offset: 3>, 2>>
#arr = [1, 2.0, "a\n\22\\é", 3 : i8, -1 : si4, 255 : i8, 0x7FC00000 : f32, 0x7FF0000000000000 : f64, unit, true, #m, !t]
"a.b"() {a = #arr, "x y" = @a::@"b c", s = #s, e = #e, mod, to = 1, dense = i32,
 d1 = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>, d2 = dense<1.5> : vector<3xbf16>, d3 = dense<> : tensor<0xf32>, d4 = dense<[true, false]> : tensor<2xi1>,
 d5 = dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>, d6 = dense<["a", "b"]> : tensor<2x!x.s>, d7 = dense<"0x0100000002000000"> : tensor<2xi32>,
 d8 = dense<"0x05000000000000000000000001"> : tensor<101xi1>, d9 = dense<[[], []]> : tensor<2x0xi32>, d10 = dense<[]> : tensor<0xi32>,
 sp = sparse<[[0, 1], [1, 0]], [1.0, 2.0]> : tensor<2x2xf32>, sp2 = sparse<> : tensor<2xf32>, sp3 = sparse<0, 1> : tensor<1x1xi8>, sp4 = sparse<[[0]], 3> : tensor<4xi8>,
 r = dense_resource<blob> : tensor<1xi32>, r2 = dense_resource<__elided__> : tensor<1xi32>, da = array<i64: 1, -2>, db = array<f32: 1.0>, dc = array<i1: true>, dd = array<i8>,
 di = distinct[5]<42 : i32>, dj = distinct[2]<>, f = (i32) -> ((f32) -> ()), o = #foo<"bar">, o2 = #foo.bar<a, [b]> : i32, o3 = !foo<bar<1>>, l = loc("a":1:2),
 m0 = memref<2xf32, affine_map<(d0) -> (d0)>, 0>, m1 = memref<*xf32, 3>, m2 = memref<2xf32, affine_map<(d0) -> (d0 + 1)>>, en = tensor<2xf32, "enc">, fl = 1.0e-40 : f32, big = 123456789012345678901234 : i128, st = "x" : i32, e1 = 1.e3} : () -> ()
func.func private @d(i32 {a.b}, f32) -> (i32 {a.c = 1}) attributes {no_inline, x}
func.func @f(%a: i32 loc("arg")) -> i32 {
  %r:2 = "a.two"(%a) <{p = 1}> ({
  ^bb0(%x: i32):
    "a.br"(%x)[^next, ^next] : (i32) -> ()
  ^next:
    "a.c"(%a) : (i32) -> ()
    "a.br"()[^last] : () -> ()
  ^last:
    "a.end"() : () -> () loc(fused<"m">["a", "b":1:2 to 3:4, "c":1:2 to :9, "d":4])
  }, {}, {^bb0:}) : (i32) -> (i32, i32) loc(#l2)
  %late = "a.v"() : () -> f32 loc(callsite("f"("g":1:1) at unknown))
  %f = constant @f : (i32) -> i32
  %y = call_indirect %f(%r#1) : (i32) -> i32
  %z = builtin.unrealized_conversion_cast %y : i32 to i32
  return %z : i32
}
#l1 = loc("x":3:4)
#l2 = loc("n"(#l1))
{-# dialect_resources: { builtin: { unused: "0x0400000002000000", blob: "0x0400000001000000" } }, external_resources: { mine: { a: true, b: "text" } } #-}
