// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @maps(%i: index, %n: index) {
  %0 = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0 + 1)>(%i)[%n] {tag}
  %1 = affine.apply affine_map<() -> (3)>()
  %2 = affine.min affine_map<(d0)[s0] -> (s0 - d0, 4)>(%i, %n)
  %3 = affine.max affine_map<()[s0] -> (s0, 0)>()[%n] {tag}
  %4:3 = affine.delinearize_index %i into (2, %n, 4) : index, index, index
  %5:2 = affine.delinearize_index %i into (%n) {tag} : index, index
  %6 = affine.linearize_index [%i, %n] by (8) : index
  %7 = affine.linearize_index disjoint [%i, %n] by (%n, 8) {tag} : index
  return
}

func.func @control(%n: index, %x: f32) {
  affine.for %i = -2 to 8 {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to %n step 2 {
    } {tag}
    %0:2 = affine.for %j = max affine_map<(d0)[s0] -> (d0, s0)>(%i)[%n]
        to min affine_map<()[s0] -> (s0, 9)>()[%n] iter_args(%a = %x, %b = %n) -> (f32, index) {
      affine.yield {tag} %a, %j : f32, index
    }
    %1 = affine.for %j = 0 to 1 iter_args(%a = %x) -> f32 {
      affine.yield %a : f32
    }
    affine.if affine_set<(d0)[s0] : (s0 - d0 >= 0)>(%i)[%n] {
    }
    affine.if affine_set<(d0) : (d0 == 0)>(%i) {
    } else {
    } {tag}
    %2 = affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%i) -> f32 {
      affine.yield %x : f32
    } else {
      affine.yield %x : f32
    }
  }
  return
}

func.func @parallel(%n: index, %m: index, %x: f32) {
  affine.parallel (%i, %j) = (0, 1) to (symbol(%n), 10) {
    affine.parallel (%k, %l) = (max(%i, %j + 1, symbol(%n)), %j) to (min(%m, symbol(%n) + %i), symbol(%m) + %m) step (2, 1) {
    } {tag}
  }
  %0 = affine.parallel (%i) = (0) to (4) reduce ("addf") -> f32 {
    affine.yield %x : f32
  }
  %1:2 = affine.parallel () = () to () reduce ("maximumf", "assign") -> (f32, index) {
    affine.yield %x, %n : f32, index
  }
  return
}

func.func @memory(%m: memref<?x8xf32>, %s: memref<f32>, %tag: memref<1xi32>, %n: index) {
  affine.for %i = 0 to 4 {
    %0 = affine.load %m[%i * 2 + symbol(%n), 3] {tag} : memref<?x8xf32>
    affine.store %0, %s[] : memref<f32>
    %1 = affine.vector_load %m[%n, %i] : memref<?x8xf32>, vector<4xf32>
    affine.vector_store %1, %m[%i, %i] {tag} : memref<?x8xf32>, vector<4xf32>
    affine.prefetch %m[%i, 0], read, locality<3>, data : memref<?x8xf32>
    affine.prefetch %m[%i, 0], write, locality<0>, instr {tag} : memref<?x8xf32>
    affine.dma_start %m[%i, 0], %s[], %tag[0], %n : memref<?x8xf32>, memref<f32>, memref<1xi32>
    affine.dma_start %m[%i, symbol(%n)], %m[0, %i + 1], %tag[%i], %n, %n, %i
        : memref<?x8xf32>, memref<?x8xf32>, memref<1xi32>
    affine.dma_wait %tag[%i], %n : memref<1xi32>
  }
  return
}
