"""A form as the interior point wants it: bounds as rows, and a thin matrix as its factor and a few variables."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kreinopt.solvers.compile import Cones, DenseBlock, Form, LinearMap, MatrixTerm


@dataclass(frozen=True, eq=False)
class Standard:
    """min ½ xᵀPx + qᵀx + the quadratics subject to Ax + s = b. The form's variables come first, at its `rows`."""

    P: sparse.csr_array
    quadratics: tuple[MatrixTerm, ...]
    q: np.ndarray
    A: LinearMap
    b: np.ndarray
    cones: Cones
    rows: np.ndarray

    @classmethod
    def of(cls, form: Form) -> "Standard":
        n, cones = len(form.q), form.cones
        # Each thin matrix gets variables e = Vᵀ(argument x), through a dense block of a few rows.
        terms = [t for t in form.quadratics if t.matrix.is_thin and not t.argument.blocks]
        blocks = [b for b in form.A.blocks if b.is_thin]
        links = [(t.matrix.factored[0], t.argument.plain) for t in terms]
        links += [(b.core.vectors, b.right) for b in blocks]
        ends = np.cumsum([0, *(vectors.shape[1] for vectors, _ in links)])
        identity = sparse.eye_array(n + ends[-1], format="csr")
        stated, added = identity[:n], identity[n:]

        fixed = form.lower == form.upper
        low, high = np.isfinite(form.lower) & ~fixed, np.isfinite(form.upper) & ~fixed
        n_equal, n_bounds = ends[-1] + fixed.sum(), low.sum() + high.sum()
        rows = np.arange(len(form.b)) + n_equal
        rows[cones.zero :] += n_bounds
        places = sparse.eye_array(len(form.b) + n_equal + n_bounds, format="csc")
        own, new = places[:, rows].tocsr(), places[:, np.setdiff1d(np.arange(places.shape[0]), rows)].tocsr()
        plain = own @ form.A.plain @ stated
        plain += new @ sparse.vstack([-added, stated[fixed], -stated[low], stated[high]], format="csr")
        b = np.concatenate([np.zeros(ends[-1]), form.lower[fixed], -form.lower[low], form.upper[high]])

        dense = [DenseBlock(own @ b.left, b.core, b.right @ stated) for b in form.A.blocks if b not in blocks]
        for k, (vectors, right) in enumerate(links):
            dense.append(DenseBlock(new[:, ends[k] : ends[k + 1]], vectors.T, right @ stated))
        for k, block in enumerate(blocks, len(terms)):
            right = sparse.diags_array(block.core.values) @ added[ends[k] : ends[k + 1]]
            dense.append(DenseBlock(own @ block.left, block.core.vectors, sparse.csr_array(right)))
        curvatures = [2 * term.weight * term.matrix.factored[1] for term in terms]
        curvatures.append(np.zeros(ends[-1] - ends[len(terms)]))
        return cls(
            P=sparse.block_diag([form.P, sparse.diags_array(np.concatenate(curvatures))], format="csr"),
            quadratics=tuple(term for term in form.quadratics if term not in terms),
            q=np.append(form.evaluate(np.zeros(n))[1], np.zeros(ends[-1])),
            A=LinearMap(sparse.csr_array(plain), tuple(dense)),
            b=own @ form.b + new @ b,
            cones=replace(cones, zero=cones.zero + int(n_equal), nonneg=cones.nonneg + int(n_bounds)),
            rows=rows,
        )
