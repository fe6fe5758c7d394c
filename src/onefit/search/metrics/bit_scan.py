"""Hamming and Jaccard search on packed bits, 512 points at a time.

Both distances follow from how many bits each row has set, and how many the two share. The points
are sorted by their set bits and turned on their side, so that one vector (a plane) holds
the same bit of 512 points. A tree of bitwise adders over the planes of a query's set bits then
tells which points share enough with it to matter, and only those are measured. That takes a third
of the operations of a vector popcount, and far fewer if most bits are 0.
"""

from collections.abc import Callable
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numba import types

from onefit.runtime.simd import (
    I32,
    I64,
    Code,
    Pointer,
    Value,
    Variable,
    aligned_zeros,
    emitted,
    kernel,
    lowest_bit,
    processor_features,
)
from onefit.search.filtered import FilteredScan, Results, accept
from onefit.search.metrics.bits import popcount
from onefit.search.metrics.columns import as_kernel_input

GROUP = 512
WORDS = GROUP // 64  # In one plane.
UNION = 0  # As a divisor, it stands for the bits that either row has set.
# Far above the rounding error in a number of bits, and below any true fraction of one.
SLACK = 1e-8


class Planes(NamedTuple):
    rows: np.ndarray  # By their number of set bits.
    order: np.ndarray  # Their numbers.
    fewest: np.ndarray  # The set bits of each group's first row.
    planes: np.ndarray  # For each group, one plane for each bit and then one of zeros.


class BitScan(FilteredScan):
    """The distance is the number of bits that differ, over `divisor`."""

    def __init__(
        self, points: np.ndarray, block: Callable[..., Any], divisor: int, n_jobs: int | None
    ) -> None:
        super().__init__(points, block, n_jobs)
        self.divisor = divisor

    def _filter_pays(self, queries: np.ndarray, k: int = 0, radius: Any = None) -> bool:
        return queries.dtype == np.uint64 and len(self.points) > max(2 * GROUP, 20 * k)

    def _span_rows(self) -> int:
        return max(GROUP, min(2**16, 2**20 // self.points.shape[1]))

    def _lay_out(self, points: np.ndarray) -> Planes:
        rows = as_kernel_input(points, np.uint64)
        sizes = np.bitwise_count(rows) @ np.ones(rows.shape[1], np.uint32)
        order = np.argsort(sizes.astype(np.min_scalar_type(sizes.max())), kind="stable")
        fewest = sizes[order[::GROUP]].astype(np.intp)
        planes = aligned_zeros(len(fewest) * (64 * rows.shape[1] + 1) * WORDS, np.uint64)
        rows = rows.take(order, axis=0)
        _turn(rows, planes)
        return Planes(rows, order, fewest, planes)

    def _run(self, queries: np.ndarray, span: Planes, results: Results) -> None:
        words = as_kernel_input(queries, np.uint64)
        places = np.empty((len(words), 64 * words.shape[1]), np.int32)
        sizes = np.zeros(len(words), np.intp)
        _list_planes(words, places, sizes)
        found = aligned_zeros((8 * words.shape[1] + 8) * WORDS, np.int64)
        _search(words, places, sizes, span, self.divisor, found, results)


@kernel
def _turn(rows: np.ndarray, planes: np.ndarray) -> None:
    """Fill the planes, by transposing squares of 64 by 64 bits, one in each lane."""
    n_words = rows.shape[1]
    for group in range(-(-len(rows) // GROUP)):
        for word in range(n_words):
            base = (group * (64 * n_words + 1) + 64 * word) * WORDS
            square = planes[base : base + GROUP]
            for place in range(min(GROUP, len(rows) - group * GROUP)):
                square[place % 64 * WORDS + place // 64] = rows[group * GROUP + place, word]
            half, low = 32, np.uint64(0xFFFFFFFF)
            while half:
                shift, step = np.uint64(half), np.uint64(half * WORDS)
                for start in range(0, GROUP, 2 * half * WORDS):
                    for at in range(np.uint64(start), np.uint64(start) + step):
                        swap = ((square[at] >> shift) ^ square[at + step]) & low
                        square[at] ^= swap << shift
                        square[at + step] ^= swap
                half //= 2
                low ^= low << np.uint64(half)


@kernel
def _list_planes(queries: np.ndarray, places: np.ndarray, sizes: np.ndarray) -> None:
    """List where the planes of each query's set bits start, padded with the plane of zeros."""
    for i in range(len(queries)):
        size = 0
        for word in range(queries.shape[1]):
            bits = np.int64(queries[i, word])
            while bits:
                places[i, size] = (64 * word + lowest_bit(bits)) * WORDS
                bits &= bits - 1
                size += 1
        sizes[i] = size
        for spare in range(-size % 8):
            places[i, size + spare] = places.shape[1] * WORDS


@kernel
def _search(
    queries: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    span: Planes,
    divisor: int,
    found: np.ndarray,
    results: Results,
) -> None:
    rows, order, fewest, planes = span
    reach, indices = results.distances, results.indices
    for group in range(len(fewest)):
        own_planes = planes[group * (places.shape[1] + 1) * WORDS :]
        for i in range(len(queries)):
            # A tie with a point of an earlier span is lost, so it need not be looked at.
            ties_lose = indices.shape[1] > 0 and indices[i, 0] < results.first and sizes[i] > 0
            needed = _needed(min(reach[i, 0], 1.0), sizes[i] + fewest[group], divisor, ties_lose)
            if needed > sizes[i]:
                continue
            if needed > 0 and not _find_sharing(own_planes, places[i], sizes[i], needed, found):
                continue
            for word in range(WORDS):
                hits = found[word] if needed > 0 else -1
                while hits:
                    place = group * GROUP + 64 * word + lowest_bit(hits)
                    hits &= hits - 1
                    if place < len(rows):
                        distance = _distance(queries, i, rows, place, divisor)
                        if distance <= reach[i, 0]:
                            accept(results, i, distance, order[place])


@kernel
def _needed(reach: float, both: int, divisor: int, ties_lose: bool) -> int:
    """The fewest shared bits that bring two rows with `both` set bits in all within reach."""
    even = both * (1 - reach) / (2 - reach) if divisor == UNION else (both - reach * divisor) / 2
    return int(np.floor(even + SLACK)) + 1 if ties_lose else int(np.ceil(even - SLACK))


@emitted(types.int64)
def _find_sharing(
    code: Code, planes: Pointer, places: Pointer, size: Value, needed: Value, found: Pointer
) -> Value:
    """Mark in `found` the points set in `needed` of the listed planes. Non-zero if any is."""

    def listed(at: Value) -> Value:
        return planes.load(places.load(at).to(I64), WORDS)

    count, wanted = Variable(_carry(code, listed, size, needed, found)), Variable(needed)
    with code.repeat(lambda: count.value > 1):
        found.store(count.value * WORDS, code.constant(I64, 0, 8 * WORDS))
        wanted.value = (wanted.value + 7) / 8
        count.value = _carry(
            code, lambda at: found.load(at * WORDS, WORDS), count.value, wanted.value, found
        )
    return found.load(0, WORDS).fold(or_)


def _carry(
    code: Code, plane: Callable[[Value], Value], count: Value, needed: Value, carries: Pointer
) -> Value:
    """Turn "are `needed` of these planes set?" into the same question about an eighth as many.

    Each point has a counter of three bits, which starts `needed` short of a multiple of 8. Every
    eight planes then give one plane of carries. Returns their number.
    """
    short = ~needed + 1
    digits = [Variable(((short & bit) > 0).to(I64).spread(WORDS)) for bit in (1, 2, 4)]

    def carry_out(level: int, at: Value) -> Value:
        """Add 2^level planes to the counter's lowest `level` digits, with full adders."""
        if not level:
            return plane(at)
        a, b = carry_out(level - 1, at), carry_out(level - 1, at + 2 ** (level - 1))
        digits[level - 1].value, carry = _full_adder(code, digits[level - 1].value, a, b)
        return carry

    steps = (count + 7) / 8
    with code.loop(0, steps) as step:
        carries.store(step * WORDS, carry_out(3, step * 8))
    return steps


def _full_adder(code: Code, digit: Value, a: Value, b: Value) -> tuple[Value, Value]:
    """The sum and the carry of three planes."""
    if "avx512f" not in processor_features():
        odd = a ^ b
        return digit ^ odd, (a & b) | (digit & odd)
    # One instruction applies any truth table of three bits, but LLVM does not find these two.
    name = "llvm.x86.avx512.pternlog.q.512"
    total, carry = (
        code.call(name, a.raw.type, a, b, digit, code.constant(I32, table))
        for table in (0b1001_0110, 0b1110_1000)
    )
    return total, carry


@kernel
def _distance(A: np.ndarray, i: int, B: np.ndarray, j: int, divisor: int) -> float:
    differing = union = 0
    for word in range(A.shape[1]):
        differing += popcount(A[i, word] ^ B[j, word])
        union += popcount(A[i, word] | B[j, word])
    return differing / (max(union, 1) if divisor == UNION else divisor)
