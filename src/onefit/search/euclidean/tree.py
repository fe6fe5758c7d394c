"""Search by a k-d tree with 16 branches a node, for rows that spread in few directions.

A leaf is a panel of 16 rows, and a node holds the bounding boxes of its 16 children in the same
layout, so either takes one vector sum to visit. Rounding is monotonic, so the sum for a box never
exceeds that for a row in it.
"""

import math

import numpy as np
from numba import types

from onefit.runtime.compile import compiled
from onefit.runtime.layout import WIDTH, prefetch_row
from onefit.runtime.simd import Code, Pointer, Value, Variable, emitted, kernel, lowest_bit
from onefit.runtime.threads import parallel_for, slices
from onefit.search.euclidean.batch import Batch, prefetch_answer, write_answer
from onefit.search.euclidean.distance import (
    PANEL,
    TINY,
    distance,
    distance_from_sum,
    fill_panels,
    panel_sum,
    sums_to_panel,
)
from onefit.search.euclidean.frame import Frame
from onefit.search.euclidean.kd_order import kd_order
from onefit.search.euclidean.stored import COSINE, Stored, read_row
from onefit.search.lists import Within, join_parts
from onefit.search.sorting import distance_of, key_of, new_list, sort_list

_STACK = 16 * PANEL


class Tree:
    """Searches the rows `numbers` of `rows`.

    Leaves are numbered first, then the nodes level by level, with the root last.
    """

    def __init__(self, rows: Stored, numbers: np.ndarray, frame: Frame, n_jobs: int | None) -> None:
        self._rows, self._frame, self._n_jobs = rows, frame, n_jobs
        self._numbers = numbers = kd_order(rows, numbers, frame, PANEL, n_jobs)
        levels = [len(numbers), -(-len(numbers) // PANEL)]
        while levels[-1] > 1:
            levels.append(-(-levels[-1] // PANEL))
        starts = np.cumsum([0, *levels[1:]])
        leaves = np.empty((levels[1], rows.width, PANEL))
        boxes = np.empty((sum(levels[2:]), 2, rows.width, PANEL))

        def fill(part: slice) -> None:
            spare = np.empty(rows.width)
            fill_panels(rows.layout, numbers[part], leaves[part.start // PANEL :], spare)

        parallel_for(fill, slices(len(numbers), 1 << 14), n_jobs)
        # For each leaf or node: its first row or child, and a bit for each that it has.
        links = np.empty((starts[-1], 2), np.int64)
        children = leaves[:, None]
        for level, below in enumerate(levels[:-1]):
            firsts, own = np.arange(0, below, PANEL), slice(starts[level], starts[level + 1])
            links[own, 0] = firsts + (starts[level - 1] if level else 0)
            links[own, 1] = (1 << np.minimum(below - firsts, PANEL)) - 1
            if level:
                parents = boxes[own.start - len(leaves) : own.stop - len(leaves)]
                _enclose(children, parents)
                children = parents
        self._parts = rows.layout, numbers, leaves, boxes, links

    @staticmethod
    def visit_cost(width: int) -> float:
        """Nanoseconds to visit one leaf or node."""
        return 22 + 2.5 * width

    def arrange(self, batch: Batch) -> np.ndarray:
        """Near queries go together: they share cache lines, and their k-th distances are alike."""
        queries = batch.queries
        if queries.array is self._rows.array and queries.n_rows == len(self._numbers):
            return self._numbers
        which = np.arange(queries.n_rows)
        groups = [which[part] for part in slices(len(which), (1 << 23) // queries.width)]
        orders = [kd_order(queries, group, self._frame, 128, self._n_jobs) for group in groups]
        return np.concatenate(orders)

    def most_queries(self, wanted: int) -> int:
        return 8192

    def search(self, batch: Batch, which: np.ndarray) -> float:
        """Answer the queries `which`, and return an estimate of the nanoseconds taken."""
        width, wanted = self._rows.width, batch.wanted
        spares = self._spares(2 * wanted + PANEL)
        # A ball of this many times the usual k-th distance seldom holds too few rows.
        margin = (1.1 + 2 / wanted**0.5) ** ((1 + self._rows.cosine) / min(width, 6))
        visits, hits = _search(
            self._parts, batch.queries.layout, which, wanted, margin, spares, batch.answers
        )
        return visits * self.visit_cost(width) + 15 * hits + 100 * len(which)

    def collect(self, batch: Batch, which: np.ndarray) -> Within:
        parts, done, room = [], 0, 1024 + 32 * len(which)
        while done < len(which):
            rest, spares = which[done:], self._spares(room)
            found = np.zeros(len(rest) + 1, np.intp), np.empty(room), np.empty(room, np.intp)
            count = _collect(self._parts, batch.queries.layout, rest, batch.bounds, spares, found)
            parts.append((np.arange(done, done + count), found))
            done, room = done + count, 2 * room
        return join_parts(parts, len(which))

    def _spares(self, room: int) -> tuple[np.ndarray, ...]:
        """A query, a row, a leaf's sums, a list of `room` rows, and a stack of nodes and bounds."""
        stack = np.empty(_STACK, np.int64), np.empty(_STACK)
        return *np.empty((2, self._rows.width)), np.empty(PANEL), new_list(room + 2 * PANEL), *stack


@emitted()
def _enclose_child(
    code: Code, lows: Pointer, highs: Pointer, width: Value, box: Pointer, lane: Value
) -> None:
    with code.loop(0, width * PANEL, PANEL) as j:
        box.store(j + lane, lows.load(j, PANEL).fold(Value.minimum))
        box.store(width * PANEL + j + lane, highs.load(j, PANEL).fold(Value.maximum))


@kernel
def _enclose(children: np.ndarray, parents: np.ndarray) -> None:
    """Give each parent the boxes of its children. The last child fills any rest."""
    for place in range(len(parents) * PANEL):
        child = children[min(place, len(children) - 1)]
        _enclose_child(child[0], child[-1], child.shape[1], parents[place >> 4], place & 15)


@emitted(types.int64)
def _near_rows(
    code: Code, point: Pointer, leaf: Pointer, width: Value, limit: Value, sums: Pointer
) -> Value:
    """Write the sums of squares to a leaf's rows, and return a bit for each within `limit`."""
    total = sums_to_panel(code, point, leaf, width)
    sums.store(0, total)
    return (total <= limit).mask()


@emitted(types.int64)
def _push_children(
    code: Code, point: Pointer, box: Pointer, width: Value, limit: Value, link: Pointer,
    nodes: Pointer, bounds: Pointer, top: Value,
) -> Value:  # fmt: skip
    """Stack the children whose boxes are within `limit`, the nearest on top. Returns the top."""

    def gap(j: Value) -> Value:
        at = point.load(j).spread(PANEL)
        low, high = (box.load(column * PANEL, PANEL) for column in (j, width + j))
        return at.maximum(low).minimum(high) - at

    total = panel_sum(code, gap, width)
    sums = code.scratch(total.element, PANEL)
    sums.store(0, total)
    near = (total <= limit).mask() & link.load(1)
    least = total.fold(Value.minimum)
    nearest = total.equals(least).mask() & near
    nearest &= nearest.like(0) - nearest
    height = Variable(top)

    def push(lane: Value, amount: Value | int) -> None:
        nodes.store(height.value, link.load(0) + lane)
        bounds.store(height.value, sums.load(lane))
        height.value += amount

    for lane in code.set_bits(near ^ nearest):
        push(lane, 1)
    push((nearest | 1 << PANEL - 1).lowest_bit(), (nearest > 0).to(top.element, signed=False))
    return height.value


@emitted(types.float64)
def _sum_limit(code: Code, farthest: Value, cosine: Value) -> Value:
    """A sum of squares that no row within the distance `farthest` exceeds."""
    return cosine.equals(0).where(farthest * farthest, farthest * 2) * (1 + 1e-14) + 2 * TINY


@compiled(inline=True)
def _ball(
    tree: tuple, spares: tuple, farthest: float, wanted: int, full: int
) -> tuple[int, float, int, int]:
    """List the rows within `farthest` of the point. Once `full`, shrink it to the `wanted` nearest.

    Returns how many are listed, the last radius, the visits, and the rows sorted in shrinking.
    """
    layout, numbers, leaves, boxes, links = tree
    point, spare, sums, found, nodes, bounds = spares
    width, cosine = layout[WIDTH], layout[COSINE]
    limit, visits, hits = _sum_limit(farthest, cosine), 0, 0
    count, top, nodes[0], bounds[0] = 0, 1, len(links) - 1, 0.0
    while top:
        top -= 1
        node = nodes[top]
        if bounds[top] > limit:
            continue
        visits += 1
        if node >= len(leaves):
            box = boxes[node - len(leaves)]
            top = _push_children(point, box, width, limit, links[node], nodes, bounds, top)
            continue
        near = _near_rows(point, leaves[node], width, limit, sums) & links[node, 1]
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            number = numbers[node * PANEL + lane]
            measured = distance_from_sum(sums[lane], cosine)
            if measured < 0:
                measured = distance(point, layout, number, spare)
            found[0, count], found[1, count] = key_of(measured), number
            count += measured <= farthest
        if count >= full:
            hits += count
            sort_list(found, count)
            count, full = wanted, 2 * wanted + 4
            farthest = distance_of(found[0, wanted - 1])
            limit = _sum_limit(farthest, cosine)
    return count, farthest, visits, hits


@kernel
def _search(
    tree: tuple,
    queries: np.ndarray,
    which: np.ndarray,
    wanted: int,
    margin: float,
    spares: tuple,
    answers: tuple,
) -> tuple[int, int]:
    """Collect the rows in a ball whose radius is guessed from the last queries, and sort them.

    A ball with too few rows is tried again.
    """
    point, found = spares[0], spares[3]
    visits, hits, usual = 0, 0, math.inf
    for i in range(len(which)):
        query = which[i]
        ahead = which[min(i + 2, len(which) - 1)]
        prefetch_row(queries, ahead)
        prefetch_answer(ahead, answers)
        read_row(queries, query, point)
        bound = answers[1][query]
        attempt, count, farthest = 0, 0, -1.0
        while count < wanted and farthest < bound:
            attempt += 1
            guess = min(bound, usual * margin**attempt) if attempt < 3 else bound
            full = wanted if guess == math.inf else 2 * wanted + PANEL
            count, farthest, visited, sifted = _ball(tree, spares, guess, wanted, full)
            visits, hits = visits + visited, hits + sifted
        hits += count
        sort_list(found, count)
        write_answer(found, count, query, answers)
        if count >= wanted:
            last = distance_of(found[0, wanted - 1])
            usual = 0.7 * usual + 0.3 * last if usual < 2 * last else last
    return visits, hits


@kernel
def _collect(
    tree: tuple,
    queries: np.ndarray,
    which: np.ndarray,
    bounds: np.ndarray,
    spares: tuple,
    lists: tuple,
) -> int:
    """List the rows within each query's bound while there is room. Returns how many had room."""
    starts, distances, indices = lists
    point, found = spares[0], spares[3]
    for i in range(len(which)):
        read_row(queries, which[i], point)
        first = starts[i]
        count, _, _, shrunk = _ball(tree, spares, bounds[which[i]], 1, len(distances) - first)
        if shrunk:
            return i
        for at in range(count):
            distances[first + at], indices[first + at] = distance_of(found[0, at]), found[1, at]
        starts[i + 1] = first + count
    return len(which)
