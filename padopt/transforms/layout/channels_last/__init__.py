"""Gives convolutions and pools the layout in which channels are contiguous, once for a function.

    %a = linalg.conv_2d_nchw_fchw ins(%x, %v)        %x1 = linalg.transpose ins(%x)
    %b = linalg.generic ins(%a)  // relu             %a = linalg.conv_2d_nhwc_hwcf ins(%x1, %v1)
    %p = tensor.pad %b low[0, 0, 1, 1]         =>    %b = linalg.generic ins(%a)
    %c = linalg.conv_2d_nchw_fchw ins(%p, %w)        %p = tensor.pad %b low[0, 1, 1, 0]
                                                     %c1 = linalg.conv_2d_nhwc_hwcf ins(%p, %w1)
                                                     %c = linalg.transpose ins(%c1)

Each op is rebuilt on transposed operands, and its result is transposed back. The ops that use that
result are then rebuilt in turn, so the transpose is left only where an op cannot follow.

A convolution's reduction loops are interchanged, which reorders its terms. Any other op follows
only if it has no effects and writes each element in one iteration of its parallel loops, and it
keeps the order of its reductions. No operand may have an encoding.
"""

from padopt.transforms.layout.channels_last.propagation import move_channels_last

__all__ = ["move_channels_last"]
