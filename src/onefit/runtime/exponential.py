"""An exponential and a logarithm that vectorise. The C library's take one value at a time."""

import math

import numpy as np

from onefit.runtime.compile import compiled

# Below this the result is 0, which keeps slow subnormal numbers out of the sums that follow.
FLOOR = -600.0
_LN2, _LOG2_E = math.log(2), 1 / math.log(2)
# ln 2 in two parts, the first with so few bits that its product with a whole number is exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.4286068203094173e-06
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))
# Adding this leaves a float's exponent field, bias included, in the low bits of the sum.
_SHIFTER = 2.0**52 + 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ODD_INVERSES = tuple(2 / odd for odd in range(1, 21, 2))


@compiled(inline=True)
def decay(x: float) -> float:
    """exp(x) for x <= 0, to a relative 1e-15."""
    clipped = max(x, FLOOR)
    twos = np.floor(clipped * _LOG2_E + 0.5)
    rest = clipped - twos * _LN2_HIGH - twos * _LN2_LOW
    # Four short chains, which the processor works on side by side, in place of one long one.
    c, square = _TAYLOR, rest * rest
    fourth = square * square
    low = (c[1] + c[2] * rest) + (c[3] + c[4] * rest) * square
    middle = (c[5] + c[6] * rest) + (c[7] + c[8] * rest) * square
    high = (c[9] + c[10] * rest) + (c[11] + c[12] * rest) * square
    series = 1 + rest * (low + fourth * (middle + fourth * high))
    power = np.int64(np.float64(twos + _SHIFTER).view(np.int64) << 52).view(np.float64)
    return series * power if x > FLOOR else 0.0


@compiled(inline=True)
def logarithm(x: float) -> float:
    """log(x) to a relative 1e-15, for a finite x. Zero and subnormal numbers give about -709."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)
    # log(rest) = 2 atanh(s), and |s| < 0.18.
    c, s = _ODD_INVERSES, (rest - 1) / (rest + 1)
    square = s * s
    fourth = square * square
    even = c[0] + fourth * (c[2] + fourth * (c[4] + fourth * (c[6] + fourth * c[8])))
    odd = c[1] + fourth * (c[3] + fourth * (c[5] + fourth * (c[7] + fourth * c[9])))
    return np.int32(twos) * _LN2 + s * (even + square * odd)
