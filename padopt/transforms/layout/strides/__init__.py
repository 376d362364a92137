"""Gives a buffer longer rows, and keeps its shape.

    %tile = memref.alloc() : memref<8x32xf32>
    %half = memref.subview %tile[4, 0] [4, 32] [1, 1] : ... strided<[32, 1], offset: 128>
    memref.dealloc %tile
    =>
    %whole = memref.alloc() : memref<8x33xf32>
    %tile = memref.subview %whole[0, 0] [8, 32] [1, 1] : ... strided<[33, 1]>
    %half = memref.subview %tile[4, 0] [4, 32] [1, 1] : ... strided<[33, 1], offset: 132>
    memref.dealloc %whole

This is legal if every op that the buffer reaches, through views and control flow, names its
elements by their indices alone.

| Module | Its job |
|---|---|
| `rows` | the length of the new rows, and the rewrite above |
| `budget` | the bytes that a function may spend on them |
| `legality` | follows a buffer to its uses, and finds one that depends on the layout |
| `forwarding` | the values that loops, branches and selects pass a memref on to |
| `retyping` | gives the views and those values their new types |
"""
