"""Computes a producer inside the loop that uses it, one tile at a time, as scripts ask for.

    %e = linalg.exp ins(%x) outs(%y)             scf.forall (%i) ... {
    scf.forall (%i) ... {                   =>     %x_tile = tensor.extract_slice %x[%i] [1] [1]
      %t = tensor.extract_slice %e[%i] [1] [1]     %y_tile = tensor.extract_slice %y[%i] [1] [1]
    }                                              %t = linalg.exp ins(%x_tile) outs(%y_tile)
                                                 }

| Module | Its job |
|---|---|
| `one_use` | fuses one use of a producer, in whichever way fits it |
| `all_producers` | goes on from a tiled op to its producers, and then to theirs |
| `partition` | proves that the tiles of a loop nest do not overlap, and that they cover a tensor |
| `bubbling` | moves a slice above a slice, a cast or a reshape that hides a producer |
"""
