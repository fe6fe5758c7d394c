"""The filter's inner loop, generated for each processor from one description.

A *word* is 32 bits of a row: four 8-bit codes, or one float32. A *tile* holds the dot products of
six queries with a panel of rows in vector registers, one row in each lane, and turns them there
into a lower bound on each distance. Memory is touched only for a pair that may be near enough.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from onefit.runtime.simd import (
    F32,
    I8,
    I16,
    I32,
    I64,
    Code,
    Pointer,
    Value,
    Variable,
    emitted,
    kernel,
    processor_features,
)

QUERIES = 6
# The lines of a row's or query's terms. Only queries have a reach: their threshold plus error.
SCALE, SQUARE, ERROR, REACH = range(4)
# The lines of a query's pending candidates. The sweep leaves a raw score in the first.
LOWER, UPPER, PLACE = range(3)


class Tile(NamedTuple):
    instruction: str
    lanes: int  # Words in a register.
    vectors: int  # Registers across a panel.
    largest: int = 0  # Codes lie within this of zero. It is 0 where words are float32.
    offset: int = 0  # Added to the rows' codes, where the instruction wants them unsigned.
    halves: bool = False  # Whether a lane holds two 16-bit sums, and not one of 32 bits.

    @property
    def rows(self) -> int:
        return self.lanes * self.vectors


# By the feature that each needs, best first. vpmaddubsw saturates above 2 * (90 + 90) * 90.
INTEGER_TILES = {
    "avx512vnni": Tile("vpdpbusd", 16, 4, 127, 128),
    "avxvnni": Tile("vpdpbusd", 8, 2, 127, 128),
    "avx2": Tile("vpmaddubsw", 8, 2, 90, 90, halves=True),
    "dotprod": Tile("sdot", 4, 4, 127),
}
FLOAT_TILES = {"avx512f": Tile("fma", 16, 4), "avx": Tile("fma", 8, 2), "neon": Tile("fma", 4, 4)}
PLAIN_TILE = Tile("fma", 4, 2)


@cache
def integer_tile() -> Tile | None:
    """The fastest integer tile for this processor, if it has an integer dot product."""
    return _first_usable(INTEGER_TILES)


@cache
def float_tile() -> Tile:
    return _first_usable(FLOAT_TILES) or PLAIN_TILE


def _first_usable(tiles: dict[str, Tile]) -> Tile | None:
    return next((tile for needs, tile in tiles.items() if needs in processor_features()), None)


def _vpdpbusd(code: Code, sums: Value, rows: Value, query: Value) -> Value:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.lanes}"
    return code.call(name, sums.raw.type, sums, rows, query)


def _vpmaddubsw(code: Code, sums: Value, rows: Value, query: Value) -> Value:
    halves = sums.view(I16)
    pairs = code.call("llvm.x86.avx2.pmadd.ub.sw", halves.raw.type, rows.view(I8), query.view(I8))
    return (halves + pairs).view(I32)


def _sdot(code: Code, sums: Value, rows: Value, query: Value) -> Value:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return code.call(name, sums.raw.type, sums, rows.view(I8), query.view(I8))


def _fma(code: Code, sums: Value, rows: Value, query: Value) -> Value:
    return rows.view(F32).apply("fmuladd", query.view(F32), sums.view(F32)).view(I32)


# Each adds, in every lane, the dot product of one word of a row with one word of the query.
INSTRUCTIONS: dict[str, Callable[[Code, Value, Value, Value], Value]] = {
    "vpdpbusd": _vpdpbusd,
    "vpmaddubsw": _vpmaddubsw,
    "sdot": _sdot,
    "fma": _fma,
}


def _products(
    code: Code, tile: Tile, rows: Pointer, queries: Pointer, words: Value, run: Value
) -> list[list[Value]]:
    """The dot products [query][vector], as words."""

    def accumulate(start: Value, stop: Value, initial: Pointer) -> list[Value]:
        sums = [Variable(initial.load(i).spread(tile.lanes)) for i, _ in cells]
        with code.loop(start, stop) as word:
            panel = [rows.load(word * tile.rows + v * tile.lanes, tile.lanes) for v in vectors]
            for total, (i, v) in zip(sums, cells, strict=True):
                if v == 0:
                    query = queries.load(word * QUERIES + i).spread(tile.lanes)
                total.value = INSTRUCTIONS[tile.instruction](code, total.value, panel[v], query)
                if tile.halves:  # Or LLVM reorders these sums until they spill.
                    total.value = total.value.hidden()
        return [_widen(code, total.value) if tile.halves else total.value for total in sums]

    vectors = range(tile.vectors)
    cells = [(i, v) for i in range(QUERIES) for v in vectors]
    # After a query's codes come the sums to start each run with, which undo the rows' offset.
    initial = queries + words * QUERIES
    totals = [Variable(total) for total in accumulate(words.like(0), run, initial)]
    if tile.halves:
        runs = Variable(words.like(1))
        with code.loop(run, words, run) as start:
            more = accumulate(start, (start + run).minimum(words), initial + runs.value * QUERIES)
            for total, part in zip(totals, more, strict=True):
                total.value += part
            runs.value += 1
    flat = [total.value for total in totals]
    return [flat[i * tile.vectors : (i + 1) * tile.vectors] for i in range(QUERIES)]


def _widen(code: Code, sums: Value) -> Value:
    ones = code.constant(I16, 1, 2 * sums.lanes)
    return code.call("llvm.x86.avx2.pmadd.wd", sums.raw.type, sums.view(I16), ones)


def _join(left: Value, right: Value) -> Value:
    return left.pick(range(2 * left.lanes), right)


def _joined(parts: list[Value]) -> Value:
    half = len(parts) // 2
    return _join(_joined(parts[:half]), _joined(parts[half:])) if half else parts[0]


@emitted()
def _sweep_panels(
    code: Code,
    tile: Tile,
    rows: Pointer,
    row_terms: Pointer,
    n_places: Value,
    start: Value,
    stop: Value,
    queries: Pointer,
    query_terms: Pointer,
    n_queries: Value,
    words: Value,
    run: Value,
    pending: Pointer,
    capacity: Value,
    counts: Pointer,
) -> None:
    """Append to six queries' candidates each row from `start` to `stop` that passes the bound."""
    cells = [(v, i) for v in range(tile.vectors) for i in range(QUERIES)]
    together = min(8, 64 // tile.lanes)  # Cells whose hits share one 64-bit mask.
    scores, masks = code.scratch(F32, len(cells) * tile.lanes), code.scratch(I64, len(cells))
    with code.loop(start, stop, tile.rows) as first:
        products = _products(code, tile, rows + first * words, queries, words, run)
        hits, filled = [], first.like(0)
        for cell, (v, i) in enumerate(cells):
            if i == 0:
                code.fence()
                place = first + v * tile.lanes
                row = [row_terms.load(n_places * line + place, tile.lanes) for line in range(3)]
            own = [query_terms.load(n_queries * line + i).spread(tile.lanes) for line in range(4)]
            product = products[i][v].to(F32) if tile.largest else products[i][v].view(F32)
            score = (product * row[SCALE]).apply("fmuladd", own[SCALE], row[SQUARE])
            scores.store(cell * tile.lanes, score)
            reach = own[REACH] + row[ERROR]
            hits.append(~(reach.apply("fmuladd", reach, own[SQUARE]) < score))
            if len(hits) == together or cell == len(cells) - 1:
                mask, hits = _joined(hits).mask(), []
                masks.store(cell // together, mask)
                filled |= mask.equals(0).where(filled.like(0), 1 << cell // together)
        # One loop over all the masks mispredicts less than a loop for each.
        for group in code.set_bits(filled):
            for bit in code.set_bits(masks.load(group)):
                at = group * (together * tile.lanes) + bit
                number = at >> (tile.lanes.bit_length() - 1)
                vector = number / QUERIES
                query = number - vector * QUERIES
                count = counts.load(query)
                entry = pending + (query * capacity * 3 + count)
                entry.store(0, scores.load(at))
                place = first + vector * tile.lanes + (at & (tile.lanes - 1))
                entry.store(capacity * PLACE, place.to(I32))
                counts.store(query, count + 1)


@kernel
def sweep(
    tile: Tile,
    rows: np.ndarray,
    row_terms: np.ndarray,
    start: int,
    stop: int,
    block: int,
    queries: np.ndarray,
    query_terms: np.ndarray,
    run: int,
    pending: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Collect candidates from `start` on, a cache-sized block of rows at a time.

    Returns where it stopped: at `stop`, or where some query may lack room for another block.
    """
    capacity, fullest = pending.shape[2], 0
    while start < stop and fullest + block <= capacity:
        end = min(start + block, stop)
        for group in range(len(queries)):
            first = group * QUERIES
            _sweep_panels(
                tile, rows, row_terms, row_terms.shape[1], start, end,
                queries[group], query_terms[0, first:], len(counts), rows.shape[1], run,
                pending[first], capacity, counts[first:],
            )  # fmt: skip
            for i in range(QUERIES):
                fullest = max(fullest, counts[first + i])
        start = end
    return start
