// Every op of the tensor dialect, in both forms and from one to the other.
// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @basics(%t: tensor<?x4xf32>, %u: tensor<*xf32>, %n: index) {
  %0 = tensor.empty() : tensor<f32>
  %1 = tensor.empty(%n, %n) {tag} : tensor<?x3x?xi8, "encoding">
  %2 = tensor.cast %t {tag} : tensor<?x4xf32> to tensor<2x?xf32>
  %3 = tensor.cast %u : tensor<*xf32> to tensor<2xf32>
  %4 = tensor.bitcast %t : tensor<?x4xf32> to tensor<?x4xui32>
  %5 = tensor.dim {tag} %t, %n : tensor<?x4xf32>
  %6 = tensor.dim %u, %n : tensor<*xf32>
  %7 = tensor.rank %u : tensor<*xf32>
  return
}

func.func @pads(%t: tensor<?x4xf32>, %s: tensor<4xf32>, %z: tensor<f32>, %n: index, %f: f32) {
  %0 = tensor.pad %t nofold low[%n, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %f {tag} : f32
  } {tag} : tensor<?x4xf32> to tensor<8x7xf32>
  %1 = tensor.pad %s low[-1] high[0] {
  ^bb0(%i: index):
    tensor.yield %f : f32
  } : tensor<4xf32> to tensor<3xf32>
  %2 = tensor.pad %z low[] high[] {
    tensor.yield %f : f32
  } : tensor<f32> to tensor<f32>
  %3 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } {tag} : tensor<2x?xindex>
  %4 = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %f : f32
  } : tensor<3xf32>
  return
}

func.func @slices(%t: tensor<?x4xf32>, %z: tensor<f32>, %n: index) {
  %0 = tensor.extract_slice %t[%n, 0] [%n, 2] [%n, 2] {tag} : tensor<?x4xf32> to tensor<?x2xf32>
  %1 = tensor.extract_slice %t[0, 3] [1, 4] [1, -1] : tensor<?x4xf32> to tensor<4xf32>
  %2 = tensor.extract_slice %z[] [] [] : tensor<f32> to tensor<f32>
  %3 = tensor.insert_slice %0 into %t[1, 0] [%n, 2] [1, 1] {tag} : tensor<?x2xf32> into tensor<?x4xf32>
  %4 = tensor.insert_slice %z into %t[%n, 1] [1, 1] [1, 1] : tensor<f32> into tensor<?x4xf32>
  return
}

func.func @elements(%t: tensor<?x4xf32>, %z: tensor<f32>, %n: index, %f: f32) {
  %0 = tensor.extract %t[%n, %n] {tag} : tensor<?x4xf32>
  %1 = tensor.extract %z[] : tensor<f32>
  %2 = tensor.insert %f into %t[%n, %n] : tensor<?x4xf32>
  %3 = tensor.from_elements %f, %0 : tensor<1x2xf32>
  %4 = tensor.from_elements : tensor<0xf32>
  %5 = tensor.splat %f : tensor<3xf32>
  %6 = tensor.splat %f[%n] {tag} : tensor<3x?xf32>
  return
}

func.func @reshapes(%t: tensor<?x4xf32>, %z: tensor<f32>, %shape: tensor<3xi32>, %n: index) {
  %0 = tensor.collapse_shape %t [[0, 1]] {tag} : tensor<?x4xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %t [[0, 1], [2]] output_shape [%n, 2, 4] : tensor<?x4xf32> into tensor<?x2x4xf32>
  %2 = tensor.expand_shape %z [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %3 = tensor.collapse_shape %2 [] : tensor<1x1xf32> into tensor<f32>
  %4 = tensor.reshape %t(%shape) : (tensor<?x4xf32>, tensor<3xi32>) -> tensor<?x?x2xf32>
  %5 = tensor.concat dim(1) %t, %t {tag} : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<5x8xf32>
  return
}

func.func @gathering(%t: tensor<?x4xf32>, %at: tensor<3x1xindex>) {
  %0 = tensor.gather %t[%at] gather_dims([0]) : (tensor<?x4xf32>, tensor<3x1xindex>) -> tensor<3x1x4xf32>
  %1 = tensor.gather %t[%at] gather_dims([0]) unique : (tensor<?x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  %2 = tensor.scatter %1 into %t[%at] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<?x4xf32>, tensor<3x1xindex>) -> tensor<?x4xf32>
  return
}
