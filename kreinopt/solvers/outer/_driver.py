"""The one loop over a sequence of convex problems. A method only yields its rounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from kreinopt.solvers.contract import AT_A_LIMIT, Budget, Status

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Round(Generic[Result]):
    """The answer so far, the worst figure of its certificate as a whole, and how the round's own solves ended."""

    result: Result
    objective: float
    worst: float
    status: Status


def drive(
    rounds: Iterator[Round[Result]], budget: Budget, tol: float, most_rounds: int
) -> tuple[Result, Status, tuple[float, ...]]:
    """The last result, its status, and the objective of every round. A method that is stuck just ends."""
    history = []
    for last in rounds:
        history.append(last.objective)
        if last.worst <= tol:
            return last.result, Status.OPTIMAL, tuple(history)
        if last.status in AT_A_LIMIT or budget.exhausted() or len(history) > most_rounds:
            status = last.status if last.status in AT_A_LIMIT else Status.ITERATION_LIMIT
            break
    else:
        status = Status.INACCURATE if last.status == Status.OPTIMAL else last.status
    return last.result, budget.exhausted() or status, tuple(history)
