// RUN: padopt %s --bufferize-pad=memory-space=3 --keep-names --verify-equivalence | grep -v // | FileCheck %s --check-prefix=HEAP
// RUN: padopt %s --bufferize-pad=alloc=stack --keep-names --verify-equivalence | grep -v // | FileCheck %s --check-prefix=STACK

// HEAP: %p_buffer = memref.alloc() : memref<7xf32, 3>
// HEAP-NEXT: linalg.fill ins(%v : f32) outs(%p_buffer
// HEAP-NEXT: %p_interior = memref.subview %p_buffer[1] [4] [1]
// HEAP-NEXT: bufferization.materialize_in_destination %x in writable %p_interior
// HEAP-NEXT: %p = bufferization.to_tensor %p_buffer restrict writable
// HEAP-NEXT: return %p

// A buffer on the stack cannot be returned, so the result is a copy.
// STACK: %p_buffer = memref.alloca() : memref<7xf32>
// STACK: %[[COPY:.*]] = bufferization.alloc_tensor() copy(%p)
// STACK-NEXT: return %[[COPY]]
func.func @frame(%x: tensor<4xf32>, %v: f32) -> tensor<7xf32> {
  %p = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %p : tensor<7xf32>
}
