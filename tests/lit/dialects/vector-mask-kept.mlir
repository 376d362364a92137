// RUN: padopt %s --keep-names | diff - %s

func.func @sums(%k: vector<4xi1>, %v: vector<4xf32>) -> (f32, f32) {
  %short = vector.mask %k { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %long = vector.mask %k {
    // Only the lanes that are set.
    %sum = vector.reduction <add>, %v : vector<4xf32> into f32
    vector.yield %sum : f32
  } : vector<4xi1> -> f32
  return %short, %long : f32, f32
}
