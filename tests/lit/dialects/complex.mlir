// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @all(%z: complex<f32>, %x: f32, %n: i8) {
  %r0 = complex.add %z, %z : complex<f32>
  %r1 = complex.atan2 %z, %z : complex<f32>
  %r2 = complex.div %z, %z : complex<f32>
  %r3 = complex.mul %z, %z : complex<f32>
  %r4 = complex.pow %z, %z : complex<f32>
  %r5 = complex.sub %z, %z : complex<f32>
  %r6 = complex.eq %z, %z : complex<f32>
  %r7 = complex.neq %z, %z : complex<f32>
  %r8 = complex.conj %z : complex<f32>
  %r9 = complex.cos %z : complex<f32>
  %r10 = complex.exp %z : complex<f32>
  %r11 = complex.expm1 %z : complex<f32>
  %r12 = complex.log %z : complex<f32>
  %r13 = complex.log1p %z : complex<f32>
  %r14 = complex.neg %z : complex<f32>
  %r15 = complex.rsqrt %z : complex<f32>
  %r16 = complex.sign %z : complex<f32>
  %r17 = complex.sin %z : complex<f32>
  %r18 = complex.sqrt %z : complex<f32>
  %r19 = complex.tan %z : complex<f32>
  %r20 = complex.tanh %z : complex<f32>
  %r21 = complex.abs %z : complex<f32>
  %r22 = complex.angle %z : complex<f32>
  %r23 = complex.im %z : complex<f32>
  %r24 = complex.re %z fastmath<nnan> {tag} : complex<f32>
  %r25 = complex.powi %z, %n : complex<f32>, i8
  %r26 = complex.create %x, %x : complex<f32>
  %r27 = complex.bitcast %z : complex<f32> to i64
  %r28 = complex.constant [1.0 : f32, -2.5 : f32] : complex<f32>
  return
}
