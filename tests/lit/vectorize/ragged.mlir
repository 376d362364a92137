// RUN: padopt %s --tile=8 --pad --vectorize --canonicalize --cse --verify-equivalence | %expect

// The pad becomes a read past the end, and the unpad a write past the end.
func.func @negate(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.negf ins(%x : tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// The lanes are reduced once, after the loop.
func.func @largest(%x: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce {arith.maximumf} ins(%x : tensor<?xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
