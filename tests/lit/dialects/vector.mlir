// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @transfer_read(%t: tensor<?x8xf32>, %m: memref<4x8xf32>, %z: tensor<f32>, %i: index, %p: f32, %k: vector<2x4xi1>, %l: vector<4xi1>) {
  %0 = vector.transfer_read %t[%i, %i], %p : tensor<?x8xf32>, vector<4xf32>
  %1 = vector.transfer_read %m[%i, %i], %p, %k {in_bounds = [true, false], permutation_map = affine_map<(i, j) -> (j, i)>} : memref<4x8xf32>, vector<4x2xf32>
  %2 = vector.transfer_read %t[%i, %i], %p, %l {in_bounds = [false, false], permutation_map = affine_map<(i, j) -> (0, i)>} : tensor<?x8xf32>, vector<2x4xf32>
  %3 = vector.transfer_read %z[], %p : tensor<f32>, vector<f32>
  %4 = vector.transfer_read %z[], %p {permutation_map = affine_map<() -> (0)>} : tensor<f32>, vector<1xf32>
  return
}

func.func @transfer_write(%t: tensor<?x8xf32>, %m: memref<4x8xf32>, %w: memref<2xvector<4xf32>>, %i: index, %v: vector<2x4xf32>, %s: vector<[4]xf32>, %k: vector<[4]xi1>) {
  %0 = vector.transfer_write %v, %t[%i, %i] {in_bounds = [true, true], tag} : vector<2x4xf32>, tensor<?x8xf32>
  vector.transfer_write %s, %m[%i, %i], %k {permutation_map = affine_map<(i, j) -> (i)>} : vector<[4]xf32>, memref<4x8xf32>
  vector.transfer_write %v, %w[%i] : vector<2x4xf32>, memref<2xvector<4xf32>>
  return
}

func.func @masks(%t: tensor<?xf32>, %m: memref<?xf32>, %i: index, %p: f32, %v: vector<4xf32>) -> f32 {
  %0 = vector.create_mask %i : vector<4xi1>
  %1 = vector.constant_mask [2, 4] : vector<3x[4]xi1>
  %2 = vector.mask %0 { vector.transfer_read %t[%i], %p : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %3 = vector.mask %0 { vector.transfer_write %2, %t[%i] : vector<4xf32>, tensor<?xf32> } {tag} : vector<4xi1> -> tensor<?xf32>
  vector.mask %0 { vector.transfer_write %2, %m[%i] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  %4 = vector.mask %0 { %r = vector.reduction <add>, %v : vector<4xf32> into f32 vector.yield %r : f32 } : vector<4xi1> -> f32
  %5 = vector.mask %0, %v { vector.yield %2 : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %0 { } : vector<4xi1>
  %6 = vector.create_mask %i : vector<i1>
  return %4 : f32
}

func.func @memory(%m: memref<4x8xf32>, %i: index, %k: vector<4xi1>) {
  %0 = vector.load %m[%i, %i] {nontemporal = true} : memref<4x8xf32>, vector<4xf32>
  vector.store %0, %m[%i, %i] {alignment = 8} : memref<4x8xf32>, vector<4xf32>
  %1 = vector.maskedload %m[%i, %i], %k, %0 : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %k, %1 : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.expandload %m[%i, %i], %k, %0 : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %k, %2 : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.type_cast %m : memref<4x8xf32> to memref<4xvector<8xf32>>
  %4 = vector.load %3[%i] : memref<4xvector<8xf32>>, vector<8xf32>
  return
}

func.func @indexed(%m: memref<8xf32>, %t: tensor<8xf32>, %i: index, %j: vector<4xi32>, %k: vector<4xi1>, %v: vector<4xf32>) {
  %0 = vector.gather %t[%i] [%j], %k, %v : tensor<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i] [%j], %k, %0 : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %1 = vector.scatter %t[%i] [%j], %k, %0 : tensor<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<8xf32>
  return
}

func.func @print(%v: vector<4xf32>, %i: index) {
  vector.print %v : vector<4xf32>
  vector.print %i : index punctuation <comma> {tag}
  vector.print punctuation <open>
  vector.print str "done\n"
  vector.print
  return
}

func.func @shapes(%x: f32, %v: vector<2x4xf32>, %w: vector<1x4xf32>) {
  %0 = vector.broadcast %x : f32 to vector<2x[4]xf32>
  %1 = vector.broadcast %w : vector<1x4xf32> to vector<3x2x4xf32>
  %2 = vector.shape_cast %v : vector<2x4xf32> to vector<8xf32>
  %3 = vector.bitcast %v : vector<2x4xf32> to vector<2x16xi8>
  %4 = vector.transpose %0, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
  %5 = vector.shuffle %v, %w [2, -1, 0] : vector<2x4xf32>, vector<1x4xf32>
  %6 = vector.interleave %v, %v : vector<2x4xf32> -> vector<2x8xf32>
  %7:2 = vector.deinterleave %v : vector<2x4xf32> -> vector<2x2xf32>
  %8 = vector.step : vector<[4]xindex>
  %9 = vector.vscale
  return
}

func.func @parts(%v: vector<2x4xf32>, %s: vector<[8]xf32>, %z: vector<f32>, %i: index) {
  %0 = vector.extract %v[1] : vector<4xf32> from vector<2x4xf32>
  %1 = vector.extract %v[%i, 3] : f32 from vector<2x4xf32>
  %2 = vector.extract %z[] : f32 from vector<f32>
  %3 = vector.insert %0, %v [%i] : vector<4xf32> into vector<2x4xf32>
  %4 = vector.insert %1, %v [0, -1] : f32 into vector<2x4xf32>
  %5 = vector.extract_strided_slice %0 {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  %6 = vector.insert_strided_slice %5, %v {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %7 = vector.scalable.extract %s[4] : vector<4xf32> from vector<[8]xf32>
  %8 = vector.scalable.insert %7, %s[0] : vector<4xf32> into vector<[8]xf32>
  %9:2 = vector.to_elements %5 : vector<2xf32>
  %10 = vector.from_elements %9#1, %9#0 : vector<2x1xf32>
  return
}

func.func @reductions(%v: vector<2x4xf32>, %r: vector<4xf32>, %c: vector<2xf32>, %x: f32) {
  %0 = vector.reduction <maximumf>, %r, %x fastmath<nnan,ninf> : vector<4xf32> into f32
  %1 = vector.multi_reduction <mul>, %v, %c {tag} [1] : vector<2x4xf32> to vector<2xf32>
  %2 = vector.multi_reduction <add>, %v, %x [0, 1] : vector<2x4xf32> to f32
  %3:2 = vector.scan <add>, %v, %r {inclusive = true, reduction_dim = 0} : vector<2x4xf32>, vector<4xf32>
  %4 = vector.fma %r, %r, %r : vector<4xf32>
  %5 = vector.outerproduct %c, %r : vector<2xf32>, vector<4xf32>
  %6 = vector.outerproduct %c, %r, %v : vector<2xf32>, vector<4xf32>
  %7 = vector.outerproduct %c, %x, %c {kind = #vector.kind<maxnumf>} : vector<2xf32>, f32
  return
}

func.func @contractions(%v: vector<2x4xf16>, %r: vector<4xf16>, %c: vector<2xf32>, %x: f16, %k: vector<2x4xi1>) {
  %0 = vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<mul>} %r, %r, %x {tag} : vector<4xf16>, vector<4xf16> into f16
  %1 = vector.mask %k { vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} %v, %r, %c : vector<2x4xf16>, vector<4xf16> into vector<2xf32> } : vector<2x4xi1> -> vector<2xf32>
  return
}
