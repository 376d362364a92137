// A buffer in memory space 3, whose rows all start in the same bank.
func.func @tile(%in: memref<8x32xf32>) {
  %tile = memref.alloca() : memref<8x32xf32, 3>
  memref.copy %in, %tile : memref<8x32xf32> to memref<8x32xf32, 3>
  return
}
