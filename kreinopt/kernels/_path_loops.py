"""The compiled loops of K_max and K_matching.

For a pair of graphs, every node is compared with every node once, and every edge with every edge. The
left graph's paths of one length then go through the lanes, eight at a time. For each position along them,
the comparisons are laid out by the right graph's nodes (or edges), so that a right path meets all eight
with one load a position. A bag holds one direction of each path: the right path is read both ways.
"""

from typing import Any, NamedTuple

import numpy as np

from kreinopt.kernels._path_lanes import (
    LANES,
    compiled,
    decay,
    inlined,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
    transpose_quad,
)

# Right paths whose products are held at once, so that those of a whole grid stay in the first cache.
CHUNK = 16
_UNDERFLOW = 700.0
# A factor below exp(−46) = 1e-20 is lost in K_matching, and products of such would be slow subnormals.
_NEGLIGIBLE = 46.0


class Paths(NamedTuple):
    """The paths of some graphs. The first three arrays are indexed by length and graph."""

    count: Any
    first_path: np.ndarray
    first_step: np.ndarray
    steps: np.ndarray
    weights: np.ndarray
    bag_size: np.ndarray  # by longest length and graph


class Table(NamedTuple):
    """The nodes, or the edges, of the left and right graphs, and room to compare them."""

    left: np.ndarray  # a row for each column of the attributes
    left_start: np.ndarray
    right: np.ndarray
    right_start: np.ndarray
    inverse_width: np.ndarray
    rates: np.ndarray  # one plane of exp(−rate · distance) for each, or with none a plane of distances
    pairs: np.ndarray  # plane, left element, right element
    lanes: np.ndarray  # plane, position, right element, lane


@inlined
def _padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@compiled
def _compare(table: Table, first: int, count: int, h: int, at: int) -> None:
    """Fill `pairs` from `at` on, for `count` left elements against those of right graph h."""
    left, right, pairs, rates = table.left, table.right, table.pairs, table.rates
    for element in range(first, first + count):
        for other in range(table.right_start[h], table.right_start[h + 1], LANES):
            distance = splat(0.0)
            for column in range(len(table.inverse_width)):
                # Subtracting before scaling keeps attributes far from the origin exact.
                gap = load(right, column * right.shape[1] + other) - splat(left[column, element])
                gap = gap * splat(table.inverse_width[column])
                distance = distance + gap * gap
            if len(rates) == 0:
                store(pairs, at, distance)
            for plane in range(len(rates)):
                store(pairs, plane * pairs.shape[1] + at, decay(distance * splat(rates[plane]), _NEGLIGIBLE))
            at += LANES


@inlined
def _prepare(table: Table, g: int, h: int) -> tuple[int, bool]:
    """Compare all elements of two graphs if there is room. Returns a row's length, and whether there was."""
    row = _padded(table.right_start[h + 1] - table.right_start[h])
    count = table.left_start[g + 1] - table.left_start[g]
    fits = count * row <= table.pairs.shape[1]
    if fits:
        _compare(table, table.left_start[g], count, h, np.intp(0))
    return row, fits


@compiled
def _lay_out(
    table: Table, g: int, h: int, fits: bool, steps: np.ndarray, first: int, last: int, span: int, places: int
) -> None:
    """Fill `lanes` for the left paths from step `first` on. Spare lanes repeat the path at step `last`."""
    count = table.right_start[h + 1] - table.right_start[h]
    row = _padded(count)
    pairs, lanes = table.pairs, table.lanes
    for lane in range(0, LANES, 4):
        p0 = min(first + lane * span, last)
        p1, p2, p3 = min(p0 + span, last), min(p0 + 2 * span, last), min(p0 + 3 * span, last)
        for place in range(places):
            at = 2 * place
            a, b = steps[np.uintp(p0 + at)], steps[np.uintp(p1 + at)]
            c, d = steps[np.uintp(p2 + at)], steps[np.uintp(p3 + at)]
            rows = (a * row, b * row, c * row, d * row)
            if not fits:
                rows = (0 * row, row, 2 * row, 3 * row)
                elements = (a, b, c, d)
                for k in range(4):
                    _compare(table, table.left_start[g] + elements[k], np.intp(1), h, k * row)
            for plane in range(len(pairs)):
                source, target = plane * pairs.shape[1], plane * lanes.shape[1] + place * row * LANES + lane
                for other in range(0, count, 4):
                    transpose_quad(pairs, rows, source + other, lanes, target + other * LANES)


@inlined
def _sums(lanes: np.ndarray, row: int, steps: np.ndarray, at: int, places: int) -> tuple[Any, Any]:
    """Distances from the lanes to the right path at step `at`, read forwards and backwards."""
    forward = backward = splat(0.0)
    for place in range(places):
        element = steps[np.uintp(at + 2 * place)]
        forward = forward + load(lanes, (place * row + element) * LANES)
        backward = backward + load(lanes, ((places - 1 - place) * row + element) * LANES)
    return forward, backward


@compiled
def _add_matches(
    best: np.ndarray,
    row: int,
    weights: np.ndarray,
    first: int,
    count: int,
    ratio_of: np.ndarray,
    rates: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each setting, add up K_L between `count` paths and their best matches."""
    for setting in range(len(rates)):
        found = splat(0.0)
        for path in range(0, count, LANES):
            similarity = decay(load(best, ratio_of[setting] * row + path) * splat(rates[setting]), _UNDERFLOW)
            found = found + similarity * load(weights, first + path)
        sums[setting] += total(found)


@compiled
def max_kernels(
    left: Paths,
    right: Paths,
    nodes: Table,
    edges: Table,
    graph_pairs: np.ndarray,
    lengths: np.ndarray,
    ratios: np.ndarray,
    ratio_of: np.ndarray,
    rates: np.ndarray,
    left_best: np.ndarray,
    right_best: np.ndarray,
    right_lanes: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """K_max by setting, length and pair.

    A setting has K_L = exp(−rate · (node distances + ratio · edge distances)), and settings of one ratio
    share their best matches.
    """
    n_ratios, row = len(ratios), left_best.shape[1]
    for pair in range(len(graph_pairs)):
        g, h = graph_pairs[pair, 0], graph_pairs[pair, 1]
        node_row, nodes_fit = _prepare(nodes, g, h)
        edge_row, edges_fit = _prepare(edges, g, h)
        for setting in range(len(rates)):
            sums[0, setting] = sums[1, setting] = 0.0
        for length in range(len(left.count)):
            n_left, n_right, span = left.count[length, g], right.count[length, h], 2 * length + 1
            if n_left > 0 and n_right > 0:
                for k in range(n_right * n_ratios):
                    store(right_lanes, k * LANES, splat(np.inf))
                last = left.first_step[length, g] + (n_left - 1) * span
                for block in range(0, n_left, LANES):
                    first = left.first_step[length, g] + block * span
                    _lay_out(nodes, g, h, nodes_fit, left.steps, first, last, span, length + 1)
                    _lay_out(edges, g, h, edges_fit, left.steps, first + 1, last + 1, span, length)
                    for k in range(n_ratios):
                        store(left_best, k * row + block, splat(np.inf))
                    at = right.first_step[length, h]
                    for path in range(n_right):
                        node_forward, node_backward = _sums(
                            nodes.lanes, node_row, right.steps, at, length + 1
                        )
                        edge_forward, edge_backward = _sums(
                            edges.lanes, edge_row, right.steps, at + 1, length
                        )
                        at += span
                        for k in range(n_ratios):
                            ratio = splat(ratios[k])
                            distance = minimum(
                                node_forward + ratio * edge_forward, node_backward + ratio * edge_backward
                            )
                            mine, theirs = k * row + block, (path * n_ratios + k) * LANES
                            store(left_best, mine, minimum(distance, load(left_best, mine)))
                            store(right_lanes, theirs, minimum(distance, load(right_lanes, theirs)))
                for k in range(n_ratios):
                    for path in range(n_right):
                        right_best[k, path] = smallest(load(right_lanes, (path * n_ratios + k) * LANES))
                _add_matches(
                    left_best, row, left.weights, left.first_path[length, g], n_left, ratio_of, rates, sums[0]
                )
                _add_matches(
                    right_best,
                    row,
                    right.weights,
                    right.first_path[length, h],
                    n_right,
                    ratio_of,
                    rates,
                    sums[1],
                )
            for k in range(len(lengths)):
                if lengths[k] == length:
                    for setting in range(len(rates)):
                        out[setting, k, pair] = 0.5 * (
                            sums[0, setting] / left.bag_size[length, g]
                            + sums[1, setting] / right.bag_size[length, h]
                        )


@compiled
def _products(
    lanes: np.ndarray,
    row: int,
    steps: np.ndarray,
    first: int,
    span: int,
    places: int,
    count: int,
    out: np.ndarray,
) -> None:
    """For each plane, the lanes' similarities to `count` right paths both ways, and last their maximum."""
    for plane in range(len(lanes)):
        source, target = plane * lanes.shape[1], plane * out.shape[1]
        peak = splat(0.0)
        for path in range(count):
            forward = backward = splat(1.0)
            for place in range(places):
                element = steps[np.uintp(first + path * span + 2 * place)]
                forward = forward * load(lanes, source + (place * row + element) * LANES)
                backward = backward * load(lanes, source + ((places - 1 - place) * row + element) * LANES)
            store(out, target + 2 * path * LANES, forward)
            store(out, target + (2 * path + 1) * LANES, backward)
            peak = maximum(peak, maximum(forward, backward))
        store(out, target + 2 * CHUNK * LANES, peak)


@compiled
def matching_kernels(
    left: Paths,
    right: Paths,
    nodes: Table,
    edges: Table,
    graph_pairs: np.ndarray,
    lengths: np.ndarray,
    sharpness: float,
    node_products: np.ndarray,
    edge_products: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """K_matching by setting, length and pair. Two paths score exp(−sharpness · (1 − K_L))."""
    floor = np.exp(-sharpness)
    n_edge_widths, plane = len(edges.rates), node_products.shape[1]
    for pair in range(len(graph_pairs)):
        g, h = graph_pairs[pair, 0], graph_pairs[pair, 1]
        node_row, nodes_fit = _prepare(nodes, g, h)
        edge_row, edges_fit = _prepare(edges, g, h)
        for setting in range(len(out)):
            store(sums, setting * LANES, splat(0.0))
        for length in range(len(left.count)):
            n_left, n_right, span = left.count[length, g], right.count[length, h], 2 * length + 1
            last = left.first_step[length, g] + (n_left - 1) * span
            for block in range(0, n_left if n_right > 0 else 0, LANES):
                first = left.first_step[length, g] + block * span
                _lay_out(nodes, g, h, nodes_fit, left.steps, first, last, span, length + 1)
                _lay_out(edges, g, h, edges_fit, left.steps, first + 1, last + 1, span, length)
                left_weights = load(left.weights, left.first_path[length, g] + block)
                for start in range(0, n_right, CHUNK):
                    count, at = min(CHUNK, n_right - start), right.first_step[length, h] + start * span
                    _products(nodes.lanes, node_row, right.steps, at, span, length + 1, count, node_products)
                    _products(edges.lanes, edge_row, right.steps, at + 1, span, length, count, edge_products)
                    weights = right.weights[right.first_path[length, h] + start :]
                    for i in range(len(nodes.rates)):
                        for j in range(n_edge_widths):
                            found = splat(0.0)
                            for k in range(2 * count):
                                similarity = load(node_products, i * plane + k * LANES) * load(
                                    edge_products, j * plane + k * LANES
                                )
                                score = decay(splat(sharpness) * (splat(1.0) - similarity), _UNDERFLOW)
                                found = found + (score - splat(floor)) * splat(weights[k >> 1])
                            at = (i * n_edge_widths + j) * LANES
                            store(sums, at, load(sums, at) + found * left_weights)
            for k in range(len(lengths)):
                if lengths[k] == length:
                    n_pairs = 2.0 * left.bag_size[length, g] * right.bag_size[length, h]
                    for setting in range(len(out)):
                        out[setting, k, pair] = floor + total(load(sums, setting * LANES)) / n_pairs
