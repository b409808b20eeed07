"""The rule that a primal implies.

Its loss sees the kernel through products such as K w. The products that enter side by side add up to the
training scores, and a variable that enters as a constant added to them would is part of the intercept.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.gram import LandmarkGram, Product, Quadratic, Source
from kreinopt.program.rule._lagrangian import Lagrangian, Move, Place, ratio
from kreinopt.program.rule._reading import (
    SAME_SCORES,
    Kernels,
    Reading,
    Stated,
    dense_factor,
    lifts_small_eigenvalues,
)

# Blocks with the same signs are known by identity.
_ONE = 1.0


@dataclass(eq=False)
class _Block:
    """A product with a row for each sample, times `signs`. `coef` is None if the matrix is the author's own."""

    place: Place
    signs: np.ndarray | float
    coef: np.ndarray | None
    twins: list[Any] = field(default_factory=list)

    def scores(self, kernels: Kernels) -> np.ndarray:
        return np.reshape(self.signs * self.place.value, kernels.y.shape)

    def answer(self, shift: np.ndarray) -> np.ndarray:
        """How the affine part around it changes if the scores are shifted."""
        shift = self.signs * shift.reshape(self.place.node.shape)
        move = Move(self.place.tree, {id(node): shift for node in (self.place.node, *self.twins)})
        return move(self.place.part.node)


@dataclass(eq=False)
class View:
    """The scores as one affine part of the statement sees them: a sum of blocks, each with a factor."""

    kernels: Kernels
    part: Place
    blocks: list[tuple[_Block, float]]

    @cached_property
    def coef(self) -> np.ndarray | None:
        if any(block.coef is None for block, _ in self.blocks):
            return None
        return np.sum(
            [factor * block.coef for block, factor in self.blocks if block.coef is not None], axis=0
        )

    @cached_property
    def sees_a_constant(self) -> bool:
        block, random = self.blocks[0][0], np.random.default_rng(0).random(self.kernels.y.shape)
        constant = block.answer(np.ones_like(random) * random[0])
        return bool(np.abs(constant).max() > 1e-9 * np.abs(block.answer(random)).max())

    @cached_property
    def constants(self) -> dict[int, float]:
        """The small variables that act here as a constant added to the scores, each with its factor."""
        tree, (n, k), block, found = self.part.tree, self.kernels.y.shape, self.blocks[0][0], {}
        for key in self.part.variables - block.place.variables if self.sees_a_constant else ():
            variable = tree.variables[key]
            if variable.size == k or (k == 1 and 4 * variable.size <= n):
                shift = np.sqrt(np.arange(1.0, k + 1))
                move = Move(tree, {key: np.resize(shift, variable.shape)})
                if factor := ratio(move(self.part.node), block.answer(np.tile(shift, (n, 1)))):
                    found[key] = factor
        return found

    def stated_scale(self, stated: Stated) -> tuple[float, float] | None:
        """The s for which the stated coef scores s times these scores less a constant, and that constant."""
        assert stated.coef is not None
        if self.coef is not None:
            return (scale, 0.0) if (scale := self.kernels.multiple(stated.coef, self.coef)) else None
        # The author's own matrix may have a column of ones.
        own = np.sum([factor * block.scores(self.kernels) for block, factor in self.blocks], axis=0)
        scale = ratio(stated.scores - stated.scores.mean(), own - own.mean(), SAME_SCORES)
        return (scale, own.mean() - stated.scores.mean() / scale) if scale else None


def views_of(tree: Lagrangian, kernels: Kernels) -> list[View]:
    blocks = [block for place in tree.places for block in _blocks_at(place, kernels)]
    places = {block.place for block in blocks}
    blocks = [
        block
        for block in blocks
        if not any(p in places or isinstance(p.node, Quadratic) for p in block.place.ancestors())
        and not block.place.is_penalised
    ]
    by_part: dict[Place, list[_Block]] = {}
    for block in [block for block in blocks if block.coef is not None] or blocks:
        known = by_part.setdefault(block.place.part, [])
        # One product that is written out twice moves as one.
        twins = (
            b for b in known if b.signs is block.signs and np.array_equal(b.place.value, block.place.value)
        )
        if twin := next(twins, None):
            twin.twins.append(block.place.node)
        else:
            known.append(block)
    shift, views = np.random.default_rng(0).random(kernels.y.shape), []
    for part, rest in by_part.items():
        while rest:
            factors = [ratio(block.answer(shift), rest[0].answer(shift)) for block in rest]
            together = [(b, f) for b, f in zip(rest, factors, strict=True) if f and b.signs is rest[0].signs]
            views += [View(kernels, part, together)] if together else []
            rest = [block for block in rest[1:] if all(block is not b for b, _ in together)]
    return views


def read_primal(tree: Lagrangian, kernels: Kernels, views: list[View], stated: Stated) -> Reading | None:
    """None if there is no telling what the scores are."""
    scales = {view: s for view in views if stated.coef is not None and (s := view.stated_scale(stated))}
    # The statement may be written in −f, but a rule that runs against the labels is not what was meant.
    if any(s < 0 for s, _ in scales.values()) and _lean(kernels, stated.scores) < 0:
        scales = {view: s for view, s in scales.items() if s[0] > 0}
    reading = Reading(holds=bool(scales), restraint=restraint(tree, kernels))
    if not scales:
        if not _can_judge(tree, views, stated):
            return None
        main = max(views, key=lambda view: view.part.node.size)
        if main.coef is None:
            return reading
        sign = -1.0 if _lean(kernels, kernels.scores(main.coef)) < 0 else 1.0
        multiples = {view: view.coef is not None and kernels.multiple(main.coef, view.coef) for view in views}
        scales = {view: (sign * multiple, 0.0) for view, multiple in multiples.items() if multiple}
        if all(view in scales or view.part.node.size < main.part.node.size for view in views):
            reading.coef = sign * main.coef
    elif stated.coef is not None and any(
        _is_lifting(block, stated) for view in scales for block, _ in view.blocks
    ):
        reading.restraint = None
    _add_intercepts(reading, tree, kernels, scales)
    return reading


def restraint(tree: Lagrangian, kernels: Kernels) -> str | None:
    """Whether the function's variables are held back by more than its training scores."""
    products = {p for p in tree.places if _gives_scores(p.node, kernels) or _kernel_itself(p, kernels)}
    if any(_lifts(getattr(place.node, "source", None)) for place in products):
        return None
    variables = frozenset().union(*(place.variables for place in products))
    for place in tree.places:
        if id(place.node) in variables and products.isdisjoint(above := list(place.ancestors())):
            norms = [p.node.source for p in above if isinstance(p.node, Quadratic)]
            if not any(_lifts(source, inverse=True) for source in norms):
                return "penalty"
    return None if products else "penalty"


def _is_lifting(block: _Block, stated: Stated) -> bool:
    """Whether an author's own factor F gives the directions of coef more weight in F Fᵀ than they have in K."""
    if block.coef is not None or stated.coef is None or stated.kernels.is_stack:
        return False
    place, times = block.place, stated.kernels.grams[0].times
    factor = dense_factor(place.tree, place.node) or (place.node.matrix,)

    def weight(x: np.ndarray) -> float:
        size = np.linalg.norm(times(x)) * np.linalg.norm(x)
        return float(np.sum((factor[0].T @ (block.signs * x[:, 0])) ** 2) / (size or 1.0))

    return weight(stated.coef[:, 0]) > 3 * weight(times(stated.scores))


def _lifts(source: Source | None, inverse: bool = False) -> bool:
    """With `inverse` the treatment is that of a norm on raw coefficients, which goes with the kernel λ²/treat(λ)."""
    if source is None or source.ratios is None:
        return False
    if inverse:
        return not source.ratios.all() or lifts_small_eigenvalues(1 / source.ratios)
    return lifts_small_eigenvalues(source.ratios)


def _add_intercepts(
    reading: Reading, tree: Lagrangian, kernels: Kernels, scales: dict[View, tuple[float, float]]
) -> None:
    """First the variables on which all parts agree. ε or a bound on the scores looks like one in a single part."""
    factors = {
        view: {key: scale * factor for key, factor in view.constants.items()}
        for view, (scale, _) in scales.items()
        if view.sees_a_constant
    }

    def is_shared(key: int, factor: float) -> bool:
        return all(
            np.isclose(own.get(key, 0.0), factor, rtol=1e-3, atol=0)
            or (key not in view.part.variables and 20 * view.part.node.size <= max(20, kernels.n))
            for view, own in factors.items()
        )

    def total(constants: dict[int, float]) -> np.ndarray:
        values = [f * tree.value(tree.variables[key]).ravel() for key, f in constants.items()]
        return sum((value for value in values if value.size == kernels.k), np.zeros(kernels.k) + inside)

    inside = next((scale * constant for scale, constant in scales.values()), 0.0)
    shared = {key: f for own in factors.values() for key, f in own.items() if is_shared(key, f)}
    reading.intercepts = [total(shared), *(total(own) for own in factors.values() if own)] if factors else []
    # The scores may be handed on to another variable, and meet their intercept there.
    reading.pinned = bool(shared) or not any(view.part.is_equality for view in scales)
    if not reading.pinned:
        reading.intercepts = []
    if tree.program._intercept_is_open and any(tree.variables[key].size != kernels.k for key in shared):
        reading.doubts.append(
            "The training scores have an intercept for each group of samples, and new points can have only one. "
            "State intercept yourself."
        )


def _can_judge(tree: Lagrangian, views: list[View], stated: Stated) -> bool:
    """Whether a coef that matches no product is wrong. The dual of a linear program reads it from multipliers."""
    coef, blocks = tree.program.coef, [block for view in views for block, _ in view.blocks]
    if stated.coef is None or stated.replaceable:
        return True
    if isinstance(coef, cp.Expression):
        return any(
            block.coef is not None or tree.variables_in(coef) & block.place.variables for block in blocks
        )
    pulls = [block.signs * block.place.slope for block in blocks if block.place.node.size == stated.coef.size]
    is_a_multiplier = any(ratio(stated.coef.ravel(), pull.ravel(), SAME_SCORES) for pull in pulls)
    return not is_a_multiplier and any(block.coef is not None for block in blocks)


def _lean(kernels: Kernels, scores: np.ndarray) -> float:
    """The covariance of scores and labels, or with one class the scores' sum."""
    y, weight = kernels.y, kernels.task.weight
    centred = y - np.average(y, axis=0, weights=weight) * bool(np.ptp(y))
    return float(weight @ (centred * scores).sum(axis=1))


def _blocks_at(place: Place, kernels: Kernels) -> Iterator[_Block]:
    tree, node = place.tree, place.node
    if node.shape != np.shape(kernels.task.y) or not tree.is_affine(node):
        return
    # A product with a matrix is the transpose of a stack of its columns.
    columns = [node] if node.ndim == 1 else node.args[0].args if len(node.args) == 1 else []
    if len(columns) == kernels.k and all(_gives_scores(column, kernels) for column in columns):
        coef = [kernels.extend(column.source, tree.value(column.args[0])) for column in columns]
        yield _Block(place, _ONE, np.stack(coef, axis=-1))
    elif found := _kernel_itself(place, kernels):
        yield found
    elif kernels.k == 1 and (isinstance(node, Product) or dense_factor(tree, node)):
        yield _Block(place, _ONE, None)
        if kernels.has_signs:
            yield _Block(place, kernels.task.y, None)


def _gives_scores(node: Any, kernels: Kernels) -> bool:
    return (
        isinstance(node, Product)
        and kernels.owns(node.source)
        and getattr(node.source, "gives_scores", False)
    )


def _kernel_itself(place: Place, kernels: Kernels) -> _Block | None:
    """A product with `gram.matrix`, whose rows or columns may have been multiplied by the labels."""
    factor = dense_factor(place.tree, place.node)
    if not factor or factor[0].shape != (kernels.n,) * 2 or isinstance(kernels.grams[0], LandmarkGram):
        return None
    if kernels.k > 1 or not place.tree.is_affine(place.node):
        return None
    (matrix, x), y = factor, kernels.task.y
    choices: list[Any] = [_ONE, y] if kernels.has_signs else [_ONE]
    probe = np.random.default_rng(0).random(kernels.n)
    for m, gram in enumerate(kernels.grams):
        for right in choices:
            image, wanted = matrix @ probe, gram.times((right * probe)[:, None])[:, 0]
            for left in choices:
                if multiple := ratio(left * image, wanted):
                    coef = np.zeros(kernels.shape)
                    coef[:, m, 0] = multiple * right * place.tree.value(x)
                    return _Block(place, left, coef)
    return None
