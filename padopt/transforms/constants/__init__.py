"""Computes pads, packs, transposes, reshapes and copy nests of constants at compile time.

    %w = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
    %p = tensor.pad %w low[0] high[1] {0}          =>   %p = arith.constant dense<[1, 2, 3, 0]>

Only ops that move elements are folded, so the new constant has the very bits that a call would have
computed, whatever the element type. Elements that nothing writes become zeros.

Import from the submodules, which need NumPy.
"""

DEFAULT_MAX_BYTES = 1 << 28
"""The largest constant that is made: a short pad could ask for any amount of memory."""
