// C += A * B in 2x3x4 tiles, each padded with zeros to its full, static shape.
func.func @matmul(%A: tensor<?x?xf32>, %B: tensor<?x?xf32>, %C: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %M = tensor.dim %A, %c0 : tensor<?x?xf32>
  %K = tensor.dim %A, %c1 : tensor<?x?xf32>
  %N = tensor.dim %B, %c1 : tensor<?x?xf32>
  %rows = scf.for %i = %c0 to %M step %c2 iter_args(%Ci = %C) -> (tensor<?x?xf32>) {
    %cols = scf.for %j = %c0 to %N step %c3 iter_args(%Cj = %Ci) -> (tensor<?x?xf32>) {
      %sums = scf.for %k = %c0 to %K step %c4 iter_args(%Ck = %Cj) -> (tensor<?x?xf32>) {
        // The last tile along each dim may be partial.
        %m = affine.min affine_map<(d0)[s0] -> (2, s0 - d0)>(%i)[%M]
        %n = affine.min affine_map<(d0)[s0] -> (3, s0 - d0)>(%j)[%N]
        %d = affine.min affine_map<(d0)[s0] -> (4, s0 - d0)>(%k)[%K]
        %a = tensor.extract_slice %A[%i, %k] [%m, %d] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
        %b = tensor.extract_slice %B[%k, %j] [%d, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
        %c = tensor.extract_slice %Ck[%i, %j] [%m, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
        %m_gap = arith.subi %c2, %m : index
        %n_gap = arith.subi %c3, %n : index
        %d_gap = arith.subi %c4, %d : index
        // Does not depend on %j, yet is padded again for every %j.
        %a_box = tensor.pad %a low[%c0, %c0] high[%m_gap, %d_gap] {
        ^bb0(%y: index, %x: index):
          tensor.yield %zero : f32
        } : tensor<?x?xf32> to tensor<2x4xf32>
        // Does not depend on %i, yet is padded again for every %i.
        %b_box = tensor.pad %b low[%c0, %c0] high[%d_gap, %n_gap] {
        ^bb0(%y: index, %x: index):
          tensor.yield %zero : f32
        } : tensor<?x?xf32> to tensor<4x3xf32>
        // Pads the accumulator, which the %k loop carries.
        %c_box = tensor.pad %c low[%c0, %c0] high[%m_gap, %n_gap] {
        ^bb0(%y: index, %x: index):
          tensor.yield %zero : f32
        } : tensor<?x?xf32> to tensor<2x3xf32>
        %product = linalg.matmul ins(%a_box, %b_box : tensor<2x4xf32>, tensor<4x3xf32>) outs(%c_box : tensor<2x3xf32>) -> tensor<2x3xf32>
        %tile = tensor.extract_slice %product[0, 0] [%m, %n] [1, 1] : tensor<2x3xf32> to tensor<?x?xf32>
        %next = tensor.insert_slice %tile into %Ck[%i, %j] [%m, %n] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>
        scf.yield %next : tensor<?x?xf32>
      }
      scf.yield %sums : tensor<?x?xf32>
    }
    scf.yield %cols : tensor<?x?xf32>
  }
  return %rows : tensor<?x?xf32>
}
