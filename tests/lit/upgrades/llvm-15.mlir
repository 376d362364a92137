// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

func.func @f(%t: tensor<8xf32>, %u: tensor<1xf32>, %n: index) -> tensor<8xf32> attributes {my.sizes = [:i64 1, 2], my.none = [:i8]} {
  %0 = scf.foreach_thread (%i) in (%n) -> (tensor<8xf32>) {
    scf.foreach_thread.perform_concurrently {
      tensor.parallel_insert_slice %u into %t[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}
