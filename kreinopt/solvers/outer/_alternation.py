"""The one loop that alternates the convex steps of any biconvex statement."""

from dataclasses import dataclass, replace

import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.program import Alternation, Program
from kreinopt.solvers._convex import ConvexSolver
from kreinopt.solvers._solution import Solution
from kreinopt.solvers.contract import Backend, Budget, Certificate, Point, Settings, Status
from kreinopt.support import set_value

MOST_ROUNDS = 300
# Steps are solved this much better than the whole must be, so that their error is not taken for progress.
_MARGIN = 0.3


@dataclass(frozen=True, eq=False)
class _Step:
    program: Program
    solution: Solution


def alternate(
    alternation: Alternation, backend: Backend | None, settings: Settings
) -> tuple[Solution, Program]:
    """Returns the partial optimum, and the first step's program as solved there.

    A round runs the other steps and then the first. It ends when they gain less than the tolerance, so
    the first block is optimal for the others and they are for it. `max_iter` limits each step.
    """
    budget = Budget(replace(settings, tol=settings.tol * _MARGIN, max_iter=None))
    starts: dict[int, Point | None] = {}
    solved: list[Solution] = []

    def run(index: int, state: dict[str, np.ndarray], current: float | None) -> _Step:
        program = alternation.steps[index](state)
        if current is not None:
            _require_same_objective(program, state, current, index)
        solver = ConvexSolver(program, starts.get(index))
        solution = solver.solve(backend, replace(budget.remaining(), max_iter=settings.max_iter))
        starts[index] = solver.point
        solved.append(solution)
        return _Step(program, solution)

    state = dict(alternation.start)
    first = run(0, state, None)
    state |= first.solution.values
    history, status = [first.solution.objective], Status.OPTIMAL
    while True:
        trial, others, objective = dict(state), [], history[-1]
        for index in range(1, len(alternation.steps)):
            others.append(step := run(index, trial, objective if len(history) == 1 else None))
            trial |= step.solution.values
            objective = step.solution.objective
        gain = max(history[-1] - objective, 0.0) / (abs(history[-1]) or 1.0)
        steps = [first, *others]
        uncertified = [s.solution.status for s in steps if s.solution.certificate.worst > settings.tol]
        at_limit = {Status.ITERATION_LIMIT, Status.TIME_LIMIT}.intersection(uncertified)
        if gain <= (1 - _MARGIN) * settings.tol or at_limit:
            status = uncertified[0] if uncertified else status
            break
        if budget.exhausted() or len(history) > MOST_ROUNDS:
            status = budget.exhausted() or Status.ITERATION_LIMIT
            break
        candidate = run(0, trial, None)
        if candidate.solution.objective > history[-1]:  # a solver's error has outweighed the gain
            status = Status.INACCURATE
            break
        first, state = candidate, trial | dict(candidate.solution.values)
        history.append(first.solution.objective)

    certificates = [step.solution.certificate for step in steps]
    certificate = Certificate(
        primal_residual=max(c.primal_residual for c in certificates),
        dual_residual=max(c.dual_residual for c in certificates),
        gap=max(certificates[0].gap, gain + max((c.gap for c in certificates[1:]), default=0.0)),
        tol=settings.tol,
        scope="partial",
    )
    if status == Status.OPTIMAL and not certificate.passed:
        status = Status.INACCURATE
    solution = replace(
        first.solution,
        status=Status.OPTIMAL if certificate.passed else status,
        solver="+".join(dict.fromkeys(step.solution.solver for step in steps)),
        certificate=certificate,
        history=tuple(history),
        iterations=sum(s.iterations for s in solved),
        compile_seconds=sum(s.compile_seconds for s in solved),
        solve_seconds=sum(s.solve_seconds for s in solved),
        declined={name: why for step in steps for name, why in step.solution.declined.items()},
        values=state,
        multipliers={name: value for step in steps for name, value in step.solution.multipliers.items()},
        statement="\n\nin turn with\n\n".join(str(step.program) for step in steps),
    )
    return solution, first.program


def _require_same_objective(
    program: Program, state: dict[str, np.ndarray], current: float, index: int
) -> None:
    """An edit to one step's objective alone would have the steps pull different ways."""
    if not program.variables.keys() <= state.keys():
        return
    for name, variable in program.variables.items():
        set_value(variable, state[name])
    stated = program.objective.value
    if stated is not None and not np.isclose(stated, current, rtol=1e-6, atol=0.0):
        raise FormulationError(
            f"The steps of an alternation must state one objective, but at the same point step {index + 1} "
            f"gives {np.asarray(stated).item():.8g} and the step before it {current:.8g}. Add a new term to every step."
        )
    for name, constraint in program.constraints.items():
        if np.max(constraint.violation()) > 1e-6 * max(np.abs(state[v]).sum() for v in program.variables):
            raise FormulationError(f"The start of the alternation does not meet the constraint {name!r}.")
