// RUN: padopt %s --simplify-linalg --verify-equivalence | %expect

func.func @main(%x: tensor<?x5xf32>, %y: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<?x5xf32>) outs(%y : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %0 : tensor<?x5xf32>
}
