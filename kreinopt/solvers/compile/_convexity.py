"""Checks that a statement is convex, and names the guilty term if not."""

from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError, InputError, NotConvexError
from kreinopt.gram import Gram, Quadratic, Semidefinite
from kreinopt.program import Program
from kreinopt.support import AddExpression, Wrap, rebuilt


def checked(program: Program) -> Program:
    """The program with each `quad_form` proved definite, or a FormulationError.

    cvxpy's own test of definiteness refuses ordinary kernel matrices, and `psd_wrap` skips any test.
    """
    for part in (program.objective, *program.constraints.values()):
        for parameter in part.parameters():
            if parameter.value is None:
                raise FormulationError(f"The parameter {parameter.name()} has no value.")
    result = program.replace(
        objective=_with_checked_forms(program.objective, "The objective"),
        constraints={
            name: _with_checked_forms(constraint, f"The constraint {name!r}")
            for name, constraint in program.constraints.items()
        },
    )
    if not result.objective.is_convex():
        guilty = _guilty(result.objective)
        term = result._show(guilty)
        advice = "\nA concave term can go into ConvexConcave(program, term)." if guilty.is_concave() else ""
        raise NotConvexError(
            f"The objective is not convex by cvxpy's rules (DCP), because of: {term}" + advice
        )
    for name, constraint in result.constraints.items():
        if not constraint.is_dcp():
            raise NotConvexError(
                f"The constraint {name!r} is not convex by cvxpy's rules (DCP): {result._show(constraint)}. "
                "Write convex <= concave, or affine == affine."
            )
    parts: list[cp.Expression | cp.Constraint] = [result.objective, *result.constraints.values()]
    variables = [variable for part in parts for variable in part.variables()]
    if not variables:
        raise FormulationError("The statement has no variable.")
    if any(variable.attributes["boolean"] or variable.attributes["integer"] for variable in variables):
        raise NotConvexError("The statement has an integer or boolean variable, so it is not convex.")
    return result


def _with_checked_forms(node: Any, place: str) -> Any:
    if not node.args:
        return node
    node = rebuilt(node, [_with_checked_forms(arg, place) for arg in node.args])
    if not isinstance(node, cp.QuadForm):
        return node
    x, matrix = node.args
    while isinstance(matrix, Wrap):
        matrix = matrix.args[0]
    try:
        spectrum = Gram(matrix.value).spectrum
    except InputError as error:
        raise FormulationError(f"{place} has a quad_form whose matrix cannot be used. {error}") from error
    values = spectrum.values
    sign = np.sign(values[0]) if values.size else 1.0
    # Rounding in forming a product such as U|D|Uᵀ leaves eigenvalues a little past the rank cut-off.
    if np.any(sign * values < -1e-9 * np.abs(values[:1])):
        raise NotConvexError(
            f"{place} is not convex: the matrix of its quad_form is indefinite, with eigenvalues from "
            f"{values.min():.4g} to {values.max():.4g}. task.gram.quad(v) is the term on the flipped spectrum."
        )
    term = Quadratic(cp.vec(x, order="F"), Semidefinite(spectrum.vectors, np.maximum(sign * values, 0)), "P")
    return cp.reshape(sign * term, node.shape, order="F")


def _guilty(expression: Any) -> cp.Expression:
    """The smallest part that keeps the expression from being convex."""
    for arg in expression.args:
        if not arg.is_dcp():
            return _guilty(arg)
    if isinstance(expression, AddExpression):
        return next(arg for arg in expression.args if not arg.is_convex())
    return expression
