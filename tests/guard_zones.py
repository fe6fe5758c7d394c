"""Vector code checks no bounds, so tests put the buffers that it gets between guard zones."""

import sys

import numpy as np

GUARD, PATTERN = 1024, 0xFF  # As floats the pattern is NaN, so a stray read spoils the answer.


class GuardedNumpy:
    """numpy, except that new arrays are cut from the middle of larger ones."""

    def __init__(self):
        self.blocks = []

    def __getattr__(self, name):
        return getattr(np, name)

    def empty(self, shape, dtype=float):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if not size:  # It may be grown in place, which a view cannot be.
            return np.empty(shape, dtype)
        self.blocks.append(np.full(size + 2 * GUARD, PATTERN, np.uint8))
        return self.blocks[-1][GUARD:-GUARD].view(dtype).reshape(shape)

    def full(self, shape, value, dtype=None):
        array = self.empty(shape, dtype or np.asarray(value).dtype)
        array[...] = value
        return array

    def zeros(self, shape, dtype=float):
        return self.full(shape, 0, dtype)


def assert_guards_hold(monkeypatch, work, modules="onefit.search."):
    """Run `work(numpy)` with every array that these modules allocate between guard zones."""
    work(np)  # Compile with the real numpy.
    guarded = GuardedNumpy()
    for name, module in list(sys.modules.items()):
        if name.startswith((modules, "onefit.runtime.simd")) and hasattr(module, "np"):
            monkeypatch.setattr(module, "np", guarded)
    work(guarded)
    assert len(guarded.blocks) > 20
    for block in guarded.blocks:
        assert (block[:GUARD] == PATTERN).all() and (block[-GUARD:] == PATTERN).all()
