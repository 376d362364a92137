// A call, a function that nothing names, and a location.
func.func @fourth_power(%x: f32) -> f32 {
  %y = call @square(%x) : (f32) -> f32 loc("power.py":7:11)
  %z = call @square(%y) : (f32) -> f32
  return %z : f32
}
func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}
func.func private @unused(%x: f32) -> f32 {
  return %x : f32
}
