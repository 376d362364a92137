// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @floats(%a: f32, %v: vector<2xf16>, %n: vector<2xi8>) {
  %r0 = math.absf %a : f32
  %r1 = math.acos %a : f32
  %r2 = math.acosh %a : f32
  %r3 = math.asin %a : f32
  %r4 = math.asinh %a : f32
  %r5 = math.atan %a : f32
  %r6 = math.atanh %a : f32
  %r7 = math.cbrt %a : f32
  %r8 = math.ceil %a : f32
  %r9 = math.cos %a : f32
  %r10 = math.cosh %a : f32
  %r11 = math.erf %a : f32
  %r12 = math.erfc %a : f32
  %r13 = math.exp %a : f32
  %r14 = math.exp2 %a : f32
  %r15 = math.expm1 %a : f32
  %r16 = math.floor %a : f32
  %r17 = math.log %a : f32
  %r18 = math.log10 %a : f32
  %r19 = math.log1p %a : f32
  %r20 = math.log2 %a : f32
  %r21 = math.round %a : f32
  %r22 = math.roundeven %a : f32
  %r23 = math.rsqrt %a : f32
  %r24 = math.sin %a : f32
  %r25 = math.sinh %a : f32
  %r26 = math.sqrt %a : f32
  %r27 = math.tan %a : f32
  %r28 = math.tanh %a : f32
  %r29 = math.trunc %a : f32
  %r30 = math.isfinite %a : f32
  %r31 = math.isinf %a : f32
  %r32 = math.isnan %a : f32
  %r33 = math.isnormal %v {fastmath = #arith.fastmath<nsz>} : vector<2xf16>
  %r34 = math.atan2 %a, %a : f32
  %r35 = math.copysign %a, %a : f32
  %r36 = math.powf %v, %v fastmath<afn> {tag} : vector<2xf16>
  %r37 = math.fma %a, %a, %a fastmath<fast> : f32
  %r38 = math.clampf %a to [%a, %a] : f32
  %r39 = math.fpowi %v, %n fastmath<nnan> : vector<2xf16>, vector<2xi8>
  %s, %c = math.sincos %a fastmath<afn> : f32
  return
}

func.func @integers(%a: i32) {
  %r0 = math.absi %a : i32
  %r1 = math.ctlz %a : i32
  %r2 = math.ctpop %a : i32
  %r3 = math.cttz %a : i32
  %r4 = math.ipowi %a, %a : i32
  return
}
