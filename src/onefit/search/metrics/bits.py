"""Rows of bits, packed into 64-bit words, and the count of the bits in which two differ."""

import numpy as np
from numba import types

from onefit.runtime.rows import map_rows
from onefit.runtime.simd import Code, Value, emitted, kernel
from onefit.search.metrics.columns import as_kernel_input


def pack(X: np.ndarray) -> np.ndarray:
    """Whether each value is non-zero, as uint64 words that end in zeros."""

    def pack_block(block: np.ndarray) -> np.ndarray:
        packed = np.zeros((len(block), -(-block.shape[1] // 64) * 8), np.uint8)
        bits = block if block.dtype in (bool, np.uint8) else block != 0
        packed[:, : -(-block.shape[1] // 8)] = np.packbits(bits, axis=1)
        return packed.view(np.uint64)

    return map_rows(pack_block, X, n_jobs=None)


def unpack(words: np.ndarray, n_bits: int) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=n_bits)


def count_set(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=1, dtype=np.float64)


def count_differing(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """For each pair of packed rows, the number of bits that differ."""
    counts = np.zeros((len(A), len(B)), np.int64)
    _count_differing(as_kernel_input(A, np.uint64), as_kernel_input(B.T, np.uint64), counts)
    return counts


@emitted(types.int64)
def popcount(code: Code, word: Value) -> Value:
    return word.apply("ctpop")


@kernel
def _count_differing(A: np.ndarray, by_word: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(A)):
        for word in range(A.shape[1]):
            bits = A[i, word]
            for j in range(by_word.shape[1]):
                counts[i, j] += popcount(bits ^ by_word[word, j])
