// RUN: padopt %s --keep-names | %expect

!row = type tensor<?xf32>

// Pads a row to eight elements.
func @pad_row(%row: !row, %buffer: memref<8xf32, offset: ?, strides: [1]>) -> tensor<8xf32> {
  %c0   = constant 0 : index   // Spacing stays.
  %c8   = constant 8 : index
  %zero = constant 0.0 : f32
  %size = dim %row, %c0 : !row
  %gap  = subi %c8, %size : index

  // The op changes, and its comments stay.
  %box = linalg.pad_tensor %row low[0] high[%gap] {
  ^bb0(%i: index):  // A position.
    linalg.yield %zero : f32  // The padding.
  } : !row to tensor<8xf32>
  other.region {
    %sum = addf %zero, %zero : f32
    %own = load from %buffer
    other.use %own, %buffer : memref<8xf32, offset: ?, strides: [1]>
  }
  return %box : tensor<8xf32>
}
