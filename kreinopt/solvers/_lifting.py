"""Takes the dense matrices out of a statement, so that cvxpy compiles only its sparse skeleton.

Each lifted part leaves a placeholder variable behind, and a probe constraint on its argument. After
compiling, the placeholder's cost is the part's weight, and the probe's rows are its argument.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.constraints.constraint import Constraint

from kreinopt._terms import Norm, Product, Quadratic
from kreinopt.program import Program
from kreinopt.solvers._convexity import rebuilt

_SMALLEST_LIFTED = 4096


@dataclass(frozen=True, eq=False)
class Lifted:
    kind: str  # product, quadratic, norm, squares or quartics
    placeholder: cp.Variable
    probe: Constraint
    matrix: Any


class Skeleton:
    """With `to_cones`, norms and quartics are left for cvxpy to write as second-order cones."""

    def __init__(self, program: Program, *, to_cones: bool) -> None:
        self._to_cones = to_cones
        self.lifted: list[Lifted] = []
        objective = self._rewrite(program.objective, additive=True, affine=True)
        self.constraints = {
            name: rebuilt(c, [self._rewrite(arg, additive=False, affine=True) for arg in c.args])
            for name, c in program.constraints.items()
        }
        probes = [part.probe for part in self.lifted]
        self.problem = cp.Problem(cp.Minimize(objective), [*self.constraints.values(), *probes])

    def _rewrite(self, node: Any, *, additive: bool, affine: bool) -> Any:
        """`additive`: the objective is linear in the node. `affine`: no parent relies on the node's sign."""
        if not node.args:
            return node
        if node.is_constant() and not node.parameters():
            return cp.Constant(node.value) if _holds_own_atom(node) else node
        if isinstance(node, Power) and node.p.value == 2 and isinstance(node.args[0], Norm):
            norm = node.args[0]
            node = Quadratic(norm.args[0], norm.matrix, norm.symbol)
        if additive and (placeholder := self._lift_term(node)) is not None:
            return placeholder
        if isinstance(node, Quadratic):
            factor = node.matrix.factor()
            image = Product(node.args[0], factor.T if factor.size else np.zeros((1, len(factor))), "F")
            node = cp.norm(image) if isinstance(node, Norm) else cp.sum_squares(image)
        linear = isinstance(node, AffAtom)
        n_lifted = len(self.lifted)
        args = [self._rewrite(a, additive=additive and linear, affine=affine and linear) for a in node.args]
        if isinstance(node, Product):
            if len(self.lifted) > n_lifted:
                return node.matrix[:] @ args[0]
            return self._lift("product", args[0], node.shape, node.matrix)
        keeps_sign = affine or not (node.is_nonneg() or node.is_nonpos())
        if len(self.lifted) == n_lifted and keeps_sign and (found := _dense_product(node, args)):
            return self._lift("product", found[1], node.shape, found[0])
        return rebuilt(node, args)

    def _lift_term(self, node: Any) -> cp.Expression | None:
        if not node.args[0].is_affine() or node.is_complex():
            return None
        if isinstance(node, Quadratic):
            is_norm = isinstance(node, Norm)
            if is_norm and self._to_cones:
                return None
            return self._lift("norm" if is_norm else "quadratic", self._argument(node), (), node.matrix)
        if isinstance(node, quad_over_lin) and node.is_scalar() and isinstance(node.args[1], cp.Constant):
            squares = self._lift("squares", self._argument(node), (node.args[0].size,))
            return cp.reshape(cp.sum(squares) / node.args[1], node.shape, order="F")
        if isinstance(node, Power) and (node.p.value == 2 or (node.p.value == 4 and not self._to_cones)):
            return self._lift(
                "squares" if node.p.value == 2 else "quartics", self._argument(node), node.shape
            )
        return None

    def _argument(self, node: Any) -> cp.Expression:
        return self._rewrite(node.args[0], additive=False, affine=True)

    def _lift(self, kind: str, argument: cp.Expression, shape: tuple, matrix: Any = None) -> cp.Variable:
        self.lifted.append(Lifted(kind, cp.Variable(shape), cp.Zero(argument), matrix))
        return self.lifted[-1].placeholder


def _holds_own_atom(node: Any) -> bool:
    return isinstance(node, Quadratic | Product) or any(_holds_own_atom(arg) for arg in node.args)


def _dense_product(node: Any, args: list[Any]) -> tuple[np.ndarray, cp.Expression] | None:
    """The matrix and the vector, if the node is a large dense constant times an affine vector."""
    if type(node) is not MulExpression:
        return None
    for matrix, vector in (args, args[::-1]):
        is_large = isinstance(matrix, cp.Constant) and matrix.ndim == 2 and matrix.size >= _SMALLEST_LIFTED
        if is_large and isinstance(matrix.value, np.ndarray) and vector.ndim == 1 and vector.is_affine():
            return (matrix.value if matrix is args[0] else matrix.value.T), vector
    return None
