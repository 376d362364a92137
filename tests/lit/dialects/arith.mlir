// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @constants() {
  %r0 = arith.constant 3 : index
  %r1 = arith.constant -3 : index
  %r2 = arith.constant 200 : i8
  %r3 = arith.constant true
  %r4 = arith.constant false
  %r5 = arith.constant 0.5 : f32
  %r6 = arith.constant {tag} 7 : i64
  %r7 = arith.constant dense<1.0> : vector<[4]xf16>
  %r8 = arith.constant dense<[1, 2]> : tensor<2xui8>
  return
}

func.func @integers(%a: i32, %t: tensor<?xindex>) {
  %r0 = arith.addi %a, %a : i32
  %r1 = arith.subi %a, %a : i32
  %r2 = arith.muli %a, %a : i32
  %r3 = arith.divsi %a, %a : i32
  %r4 = arith.divui %a, %a : i32
  %r5 = arith.ceildivsi %a, %a : i32
  %r6 = arith.ceildivui %a, %a : i32
  %r7 = arith.floordivsi %a, %a : i32
  %r8 = arith.remsi %a, %a : i32
  %r9 = arith.remui %a, %a : i32
  %r10 = arith.andi %a, %a : i32
  %r11 = arith.ori %a, %a : i32
  %r12 = arith.xori %a, %a : i32
  %r13 = arith.shli %a, %a : i32
  %r14 = arith.shrsi %a, %a : i32
  %r15 = arith.shrui %a, %a : i32
  %r16 = arith.minsi %a, %a : i32
  %r17 = arith.maxsi %a, %a : i32
  %r18 = arith.minui %a, %a : i32
  %r19 = arith.maxui %a, %a : i32
  %r20 = arith.addi %t, %t overflow<nuw, nsw> {tag} : tensor<?xindex>
  %r21 = arith.shli %a, %a overflow<none> : i32
  %r22 = arith.muli %a, %a overflow<nuw> : i32
  %r23 = arith.divsi %a, %a exact : i32
  %r24 = arith.shrui %a, %a exact {tag} : i32
  %s, %o = arith.addui_extended %a, %a : i32, i1
  %l, %h = arith.mulsi_extended %a, %a : i32
  %p:2 = arith.mului_extended %t, %t : tensor<?xindex>
  return
}

func.func @floats(%a: f32, %v: vector<4xbf16>) {
  %r0 = arith.addf %a, %a : f32
  %r1 = arith.subf %a, %a : f32
  %r2 = arith.mulf %a, %a : f32
  %r3 = arith.divf %a, %a : f32
  %r4 = arith.remf %a, %a : f32
  %r5 = arith.minimumf %a, %a : f32
  %r6 = arith.maximumf %a, %a : f32
  %r7 = arith.minnumf %a, %a : f32
  %r8 = arith.maxnumf %a, %a : f32
  %r9 = arith.negf %a : f32
  %r10 = arith.negf %v fastmath<fast> : vector<4xbf16>
  %r11 = arith.addf %v, %v fastmath<ninf, nnan> {tag} : vector<4xbf16>
  return
}

func.func @casts(%a: i32, %f: f32, %s: f8E8M0FNU, %m: memref<?xi32>, %t: tensor<?xi8>) {
  %r0 = arith.extui %a : i32 to i64
  %r1 = arith.extsi %t : tensor<?xi8> to tensor<?xi16>
  %r2 = arith.trunci %a : i32 to i1
  %r3 = arith.trunci %a overflow<nsw> : i32 to i8
  %r4 = arith.extf %f : f32 to f64
  %r5 = arith.extf %f fastmath<none> : f32 to f64
  %r6 = arith.extf %f fastmath<contract> : f32 to f64
  %r7 = arith.truncf %f : f32 to f16
  %r8 = arith.truncf %f toward_zero fastmath<afn> : f32 to f16
  %r9 = arith.truncf %f to_nearest_even : f32 to bf16
  %r10 = arith.scaling_extf %f, %s : f32, f8E8M0FNU to f64
  %r11 = arith.scaling_truncf %f, %s upward fastmath<nsz> : f32, f8E8M0FNU to f4E2M1FN
  %r12 = arith.uitofp %a : i32 to f32
  %r13 = arith.sitofp %a : i32 to f16
  %r14 = arith.fptoui %f : f32 to i8
  %r15 = arith.fptosi %f : f32 to i64
  %r16 = arith.index_cast %a : i32 to index
  %r17 = arith.index_castui %m : memref<?xi32> to memref<?xindex>
  %r18 = arith.bitcast %f : f32 to i32
  %r19 = arith.bitcast %m : memref<?xi32> to memref<?xf32>
  return
}

func.func @comparisons(%a: index, %v: vector<2xf32>, %c: i1) {
  %r0 = arith.cmpi ult, %a, %a : index
  %r1 = arith.cmpi "ne", %a, %a {tag} : index
  %mask = arith.cmpf uno, %v, %v fastmath<nnan> : vector<2xf32>
  %r3 = arith.cmpf false, %v, %v : vector<2xf32>
  %r4 = arith.cmpf true, %v, %v : vector<2xf32>
  %r5 = arith.select %c, %v, %v : vector<2xf32>
  %r6 = arith.select %mask, %v, %v {tag} : vector<2xi1>, vector<2xf32>
  return
}
