"""Whether the samples' weights have any effect on a statement."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from kreinopt.gram import MatrixAtom, Semidefinite
from kreinopt.program._alternation import Alternation
from kreinopt.program._convex_concave import ConvexConcave
from kreinopt.program._program import Program
from kreinopt.program._task import Task
from kreinopt.program.rule._lagrangian import ratio


def unread_weights(
    task: Task, solved: Program, state: Callable[[Task], Any], values: Mapping[str, Any]
) -> str | None:
    """A warning, if `state` makes the same statement of a task whose weights are all alike.

    Reading `task.weight` proves nothing, as an edit may drop the constraint that its parent made of it.
    """
    weight = task.weight[task.labelled]
    if not np.ptp(weight) or any(_is_of_weights(value, task) for value in _data([solved])):
        return None
    alike = replace(task, weight=task.labelled * weight.mean())
    ours, theirs = (list(_data(_programs(state(one), values))) for one in (task, alike))
    if len(ours) != len(theirs) or not all(map(_same, ours, theirs)):
        return None
    return (
        "The sample and class weights have no effect: the statement is the same without them. "
        "Use task.weight in it, as in C * task.weight @ loss or alpha <= C * task.weight."
    )


def _programs(statement: Any, values: Mapping[str, Any]) -> list[Program]:
    """All that a statement consists of, at the solution's `values`."""
    if isinstance(statement, Alternation):
        return [step(values) for step in statement.steps]
    if isinstance(statement, ConvexConcave):
        return [statement._whole]
    return [statement, *(_programs(statement.then(values), values) if statement.then else [])]


def _is_of_weights(value: Any, task: Task) -> bool:
    """Whether it is a power of the weights, as it nearly always is, so that nothing need be stated again."""
    if (
        not isinstance(value, np.ndarray)
        or value.shape[:1] != task.weight.shape
        or value.size > np.size(task.y)
    ):
        return False
    column, weight = np.abs(value.reshape(len(value), -1)[task.labelled, 0]), task.weight[task.labelled]
    return any(ratio(column, weight**power) for power in (1, -1, 0.5, -0.5))


def _data(programs: Sequence[Program]) -> Iterator[Any]:
    def below(node: Any) -> Iterator[Any]:
        if isinstance(node, cp.Constant | cp.Parameter):
            yield node.value
        elif isinstance(node, cp.Variable):
            yield from node.bounds or ()
        elif isinstance(node, MatrixAtom):
            yield node.matrix
        for argument in node.args:
            yield from below(argument)

    return (value for program in programs for part in program._parts for value in below(part))


def _same(one: Any, other: Any) -> bool:
    if one is other or np.shape(one) != np.shape(other):
        return one is other
    if isinstance(one, Semidefinite) or sparse.issparse(one) or len(np.shape(one)) == 2:
        probe = np.random.default_rng(0).random(one.shape[1])
        one, other = one @ probe, other @ probe
    return isinstance(one, cp.Expression) or bool(np.allclose(one, other, rtol=1e-9, atol=0))
