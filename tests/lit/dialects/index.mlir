// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @all(%a: index, %n: si8) {
  %r0 = index.add %a, %a
  %r1 = index.sub %a, %a
  %r2 = index.mul %a, %a
  %r3 = index.divs %a, %a
  %r4 = index.divu %a, %a
  %r5 = index.ceildivs %a, %a
  %r6 = index.ceildivu %a, %a
  %r7 = index.floordivs %a, %a
  %r8 = index.rems %a, %a
  %r9 = index.remu %a, %a
  %r10 = index.maxs %a, %a
  %r11 = index.maxu %a, %a
  %r12 = index.mins %a, %a
  %r13 = index.minu %a, %a
  %r14 = index.shl %a, %a
  %r15 = index.shrs %a, %a
  %r16 = index.shru %a, %a
  %r17 = index.and %a, %a
  %r18 = index.or %a, %a
  %r19 = index.xor %a, %a
  %r20 = index.casts %n : si8 to index
  %r21 = index.castu %a {tag} : index to i64
  %r22 = index.cmp ule(%a, %a) {tag}
  %r23 = index.sizeof
  %r24 = index.constant -3
  %r25 = index.constant {tag} 5
  %r26 = index.bool.constant true
  return
}
