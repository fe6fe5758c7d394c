"""Rows rounded to 8-bit integers, each with its own scale and the length of its rounding error."""

import numpy as np

from onefit.runtime.simd import (
    F32,
    F64,
    I8,
    I32,
    Code,
    Pointer,
    Value,
    Variable,
    aligned_zeros,
    emitted,
    kernel,
    scatter,
)
from onefit.search.euclidean.frame import RANGE, ROUNDING
from onefit.search.euclidean.tiles import ERROR, QUERIES, SCALE, SQUARE, Tile


class Coding:
    """How `tile` holds rows of `width` columns.

    A dot product is summed in runs of `run` words. The first two and the last two codes of each
    word go to separate sums, which may wrap round on the way. They end right so long as the true
    result fits, and by Cauchy-Schwarz it does if neither row's share is longer than `_longest`.
    """

    def __init__(self, tile: Tile, width: int) -> None:
        self.tile = tile
        self.words = -(-width // 4) if tile.largest else width
        runs = -(-self.words // 32) if tile.halves else 1
        self.run = self.words if runs == 1 else -(-self.words // (2 * runs)) * 2
        self._runs = -(-self.words // self.run)
        self._longest = (181 if tile.halves else 32767) * 0.999 - 0.5 * (2 * self.run) ** 0.5
        # What float32 arithmetic can lose of a squared distance, as a share of the squared lengths.
        self.slack = (16 + (0 if tile.largest else 1.1 * width)) * ROUNDING

    def empty(self, count: int, queries: bool) -> tuple[np.ndarray, np.ndarray]:
        """Words (panels, words, rows of a panel) and terms (lines, rows) for `count` rows."""
        across = QUERIES if queries else self.tile.rows
        shape = -(-count // across), self.words + queries * self._runs, across
        words = aligned_zeros(shape[0] * shape[1] * across, np.int32).reshape(shape)
        terms = np.zeros((3 + queries, shape[0] * across), np.float32)
        terms[SQUARE, count:] = -np.inf if queries else np.inf  # Padding is far from everything.
        return words, terms

    def encode(
        self,
        points: np.ndarray,
        errors: np.ndarray,
        first: int,
        words: np.ndarray,
        terms: np.ndarray,
    ) -> None:
        """Store rows that a frame has placed, from place `first` on."""
        tile = self.tile
        rules = self.words, self.run, tile.largest, tile.offset, int(tile.halves)
        spares = np.empty(self.words + 8, np.int32), np.zeros(2 * self._runs, np.int32), np.empty(3)
        _encode(points, errors, first, words, terms, rules, self._longest, self.slack, *spares)


def _halves(sums: Value) -> Value:
    """From sums for eight columns, lanes 0 and 2 get those for the two halves of a word."""
    sums += sums.pick([1, 0, 3, 2, 5, 4, 7, 6])
    return sums + sums.pick([4, 5, 6, 7, 0, 1, 2, 3])


@emitted()
def _round_row(
    code: Code, point: Pointer, words: Value, run: Value, largest: Value, longest: Value,
    offset: Value, codes: Pointer, totals: Pointer, facts: Pointer,
) -> None:  # fmt: skip
    """Write a row's codes, their totals by run and half, and its scale, square and error."""
    width, span, zero = words * 4, run * 4, code.constant(F32, 0, 8)
    peak, heaviest = Variable(zero.like(1 / RANGE)), Variable(zero)
    with code.loop(0, width, span) as start:
        squares = Variable(zero)
        with code.loop(start, (start + span).minimum(width), 8) as j:
            part = point.load(j, 8)
            peak.value = peak.value.maximum(part.apply("fabs"))
            squares.value += part * part
        heaviest.value = heaviest.value.maximum(_halves(squares.value))
    scale = (peak.value.fold(Value.maximum) / largest.to(F32)).maximum(
        heaviest.value.fold(Value.maximum).apply("sqrt") / longest.to(F32)
    )
    inverse = scale.like(1) / scale
    square, lost, number = Variable(zero.to(I32)), Variable(zero), Variable(words.like(0))
    with code.loop(0, width, span) as start:
        total = Variable(zero.to(I32))
        with code.loop(start, (start + span).minimum(width), 8) as j:
            part = point.load(j, 8)
            rounded = (part * inverse).apply("rint")
            gap, whole = part - rounded * scale, rounded.to(I32)
            codes.view(I8).store(j, (whole + offset.to(I32)).to(I8))
            lost.value += gap * gap
            square.value += whole * whole
            total.value += whole
        totals.store(number.value, _halves(total.value).pick([0, 2]))
        number.value += 2
    scale = scale.to(F64)
    facts.store(SCALE, scale)
    facts.store(SQUARE, square.value.fold(Value.__add__).to(F64) * scale * scale)
    error = lost.value.fold(Value.__add__).apply("sqrt").to(F64)
    facts.store(ERROR, error * ((width + 16).to(F64) * ROUNDING + 1))


@emitted()
def _keep_row(code: Code, point: Pointer, width: Value, codes: Pointer, facts: Pointer) -> None:
    """`_round_row` for float32 words, which lose nothing."""
    square = Variable(code.constant(F64, 0, 8))
    with code.loop(0, width, 8) as j:
        part = point.load(j, 8)
        codes.store(j, part)
        square.value += part.to(F64) * part.to(F64)
    facts.store(SCALE, code.constant(F64, 1))
    facts.store(SQUARE, square.value.fold(Value.__add__))
    facts.store(ERROR, code.constant(F64, 0))


@kernel
def _encode(
    points: np.ndarray,
    errors: np.ndarray,
    first: int,
    words: np.ndarray,
    terms: np.ndarray,
    rules: tuple,
    longest: float,
    slack: float,
    codes: np.ndarray,
    totals: np.ndarray,
    facts: np.ndarray,
) -> None:
    count, run, largest, offset, halves = rules
    runs, across = words.shape[1] - count, words.shape[2]
    queries = runs > 0
    for i in range(len(points)):
        if largest:
            shift = 0 if queries else offset
            _round_row(points[i], count, run, largest, longest, shift, codes, totals, facts)
        else:
            _keep_row(points[i], count, codes, facts)
        place = first + i
        panel, lane = words[place // across], place % across
        scatter(codes, count, panel, across, lane)
        for number in range(runs):
            low, high = -offset * totals[2 * number], -offset * totals[2 * number + 1]
            panel[count + number, lane] = (low & 0xFFFF) | (high << 16) if halves else low + high
        # A query's terms carry the signs and the factor of |x|^2 - 2 q.x + |q|^2.
        terms[SCALE, place] = facts[SCALE] * (-2 if queries else 1)
        terms[SQUARE, place] = facts[SQUARE] * (1 - slack) * (-1 if queries else 1)
        terms[ERROR, place] = facts[ERROR] + errors[i]
