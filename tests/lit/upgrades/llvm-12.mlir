// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

!strip = type memref<?xf32, offset: ?, strides: [1]>
global_memref "private" constant @table : memref<2xi32> = dense<[3, 4]>

func @scalars(%a: i32, %x: f32) -> (i1, f32, complex<f32>) {
  %one = constant 1 : i32
  %less = cmpi "slt", %a, %one : i32
  %root = sqrt %x : f32
  %power = powf %root, %x : f32
  %z = create_complex %power, %x : complex<f32>
  %sum = addcf %z, %z : complex<f32>
  %part = re %sum : complex<f32>
  return %less, %part, %sum : i1, f32, complex<f32>
}

func @buffers(%n: index, %t: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = constant 0 : index
  %m = alloc(%n) : memref<?xf32>
  assume_alignment %m, 16 : memref<?xf32>
  tensor_store %t, %m : memref<?xf32>
  %v = subview %m[%n] [%n] [1] : memref<?xf32> to !strip
  %x = load %v[%c0] : memref<?xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
  store %x, %m[%c0] : memref<?xf32>
  linalg.fill(%m, %x) : memref<?xf32>, f32
  %size = dim %m, %c0 : memref<?xf32>
  %g = get_global_memref @table : memref<2xi32>
  %any = memref_cast %g : memref<2xi32> to memref<*xi32>
  %r = rank %any : memref<*xi32>
  %b = tensor_to_memref %t : memref<?xf32>
  %grid = linalg.reshape %b [affine_map<(i, j) -> (i, j)>] : memref<?xf32> into memref<?x2xf32>
  %w = vector.transfer_read %m[%c0], %x {masked = [false]} : memref<?xf32>, vector<4xf32>
  %out = tensor_load %m : memref<?xf32>
  dealloc %m : memref<?xf32>
  return %out : tensor<?xf32>
}

func @tensors(%t: tensor<?x4xf32>, %n: index, %x: f32) -> tensor<8x4xf32> {
  %c0 = constant 0 : index
  %rows = dim %t, %c0 : tensor<?x4xf32>
  %init = linalg.init_tensor [%rows, 4] : tensor<?x4xf32>
  %full = linalg.fill(%init, %x) : tensor<?x4xf32>, f32 -> tensor<?x4xf32>
  %shifted = linalg.indexed_generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%t : tensor<?x4xf32>) outs(%full : tensor<?x4xf32>) {
  ^bb0(%i: index, %j: index, %in: f32, %old: f32):
    %column = index_cast %j : index to i32
    %shift = sitofp %column : i32 to f32
    %new = addf %in, %shift : f32
    linalg.yield %new : f32
  } -> tensor<?x4xf32>
  %flat = linalg.tensor_reshape %shifted [affine_map<(i, j) -> (i, j)>] : tensor<?x4xf32> into tensor<?xf32>
  %first = extract_element %flat[%c0] : tensor<?xf32>
  %pair = tensor_from_elements %first, %x : tensor<2xf32>
  %other = tensor.from_elements %first : f32
  %made = dynamic_tensor_from_elements %n {
  ^bb0(%k: index):
    yield %first : f32
  } : tensor<?xf32>
  %part = subtensor %t[0, 0] [%n, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
  %both = subtensor_insert %part into %shifted[0, 0] [%n, 4] [1, 1] : tensor<?x4xf32> into tensor<?x4xf32>
  %box = linalg.simple_pad %both pad %first : tensor<?x4xf32> to tensor<8x4xf32> pad f32
  return %box : tensor<8x4xf32>
}

"module"() ( {
  "func"() ( {
  }) {arg1 = {my.note}, sym_name = "f", sym_visibility = "private", type = (i1, i8) -> ()} : () -> ()
  "module_terminator"() : () -> ()
}) : () -> ()
