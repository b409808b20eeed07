"""One view of the samples, from its raw form to similarities on a common scale."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics.pairwise import kernel_metrics, pairwise_distances, pairwise_kernels
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from kreinopt.errors import InputError
from kreinopt.kernels.transforms._base import KernelTransformer
from kreinopt.kernels.transforms._centring import DoubleCenterer
from kreinopt.kernels.transforms._normalizing import SCALES, KernelNormalizer, Scale
from kreinopt.kernels.transforms._stacks import (
    FEWER_SAMPLES,
    as_finite,
    as_positions,
    as_square,
    as_test_block,
    symmetrized,
)
from kreinopt.kernels.vectors import FINGERPRINT_SIMILARITIES, FingerprintKernel
from kreinopt.validation import (
    count,
    plain_column_names,
    require_aligned,
    require_choice,
    require_known_columns,
    require_memory,
    require_symmetric,
)

# A diagonal is read from square blocks of this size: few calls, and little wasted work.
_DIAGONAL_BLOCK = 32


class View(KernelTransformer):
    """How one view of the samples becomes similarities. Give either `kernel` or `metric`.

    ``fit_transform`` gives train x train and ``transform`` test x train, so a `View` also serves alone as
    a kernel transformer. Whatever is learned comes from the training rows.

    Parameters
    ----------
    kernel
        A similarity: a kernel's name in scikit-learn, one of ``FINGERPRINT_SIMILARITIES``,
        ``"precomputed"``, a callable from two sequences to their matrix, or a kernel transformer such as
        `BagOfPaths`.
    metric
        A dissimilarity, which is double-centred: a metric's name in scikit-learn or SciPy,
        ``"precomputed"``, or a callable from two sequences to their matrix.
    params
        Keyword arguments of a named or callable kernel or metric.
    standardize
        Whether features are first brought to mean 0 and variance 1.
    square
        Whether dissimilarities are squared before centring.
    scale
        ``"mean_diagonal"``, ``"diagonal"`` or None: see `KernelNormalizer`. For ``"diagonal"`` the test
        rows' self-similarities are computed, or asked of a transformer's ``self_similarity(X)``; a
        precomputed kernel cannot give them.
    symmetrize
        Whether an asymmetric training matrix is averaged with its transpose rather than refused.
    source
        In a `KernelStack`, the entry of the data to read, if not the one with this view's name.
    """

    def __init__(
        self,
        *,
        kernel: Any = None,
        metric: str | Callable[..., Any] | None = None,
        params: dict[str, Any] | None = None,
        standardize: bool = False,
        square: bool = True,
        scale: Scale | None = "mean_diagonal",
        symmetrize: bool = False,
        source: str | None = None,
    ) -> None:
        self.kernel = kernel
        self.metric = metric
        self.params = params
        self.standardize = standardize
        self.square = square
        self.scale = scale
        self.symmetrize = symmetrize
        self.source = source

    @property
    def _measure(self) -> Any:
        return self.metric if self.kernel is None else self.kernel

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self._measure, str) and self._measure == "precomputed"

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return (self.n_samples_fit_ if self.kept_ is None else len(self.kept_),)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        return tags

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The (n, n) similarities of the training samples."""
        self._check_params()
        self.samples_: Any = None
        self.mean_: Any = None
        self.deviation_: Any = None
        self.kept_: Any = None
        self.column_names_ = plain_column_names(X)
        if self._is_precomputed:
            require_aligned(X)
        self.transformer_: Any = self._new_transformer()
        self.rescaler_: Any = self._new_rescaler()
        if self.standardize:
            scaler = StandardScaler().fit(_as_features(X))
            self.mean_, self.deviation_ = scaler.mean_, scaler.scale_
        X = self._prepared(X)
        if self._is_precomputed:
            raw = X
        elif self.transformer_ is not None:
            raw = self.transformer_.fit_transform(X, y)
        else:
            self.samples_ = X.copy() if hasattr(X, "copy") else X
            raw = self._between(self.samples_, self.samples_)
        raw = as_square(raw, self._what)
        if raw.ndim == 3:
            raise InputError(f"A view gives one matrix, not a stack of {raw.shape[2]}: make a view for each.")
        if self.symmetrize:
            raw = symmetrized(raw)
        require_symmetric(raw)
        result = raw if self.rescaler_ is None else np.asarray(self.rescaler_.fit_transform(raw))
        self.n_samples_fit_ = len(result)
        return result

    def transform(self, X: Any) -> np.ndarray:
        """The (n_test, n) similarities of new samples to the training samples."""
        check_is_fitted(self, "n_samples_fit_")
        require_known_columns(X, self.column_names_)
        X = self._prepared(X)
        if self.transformer_ is not None:
            raw = self.transformer_.transform(X)
        else:
            raw = X if self._is_precomputed else self._between(X, self.samples_)
        raw = as_test_block(raw, self._what, (self.n_samples_fit_,))
        similarities = raw if self.rescaler_ is None else np.asarray(self._rescaled(raw, X))
        return similarities if self.kept_ is None else similarities[:, self.kept_]

    def restrict(self, indices: Any) -> Self:
        """A fitted copy that gives only these training columns.

        It also computes only those, unless it centres (which takes a mean over all of them), is precomputed,
        or wraps a transformer that has no ``restrict``.
        """
        check_is_fitted(self, "n_samples_fit_")
        view = copy.copy(self)
        given = np.arange(self.n_samples_fit_) if self.kept_ is None else self.kept_
        kept = given[as_positions(indices, len(given))]
        can_narrow = self.samples_ is not None or hasattr(self.transformer_, "restrict")
        if self.metric is not None or not can_narrow or not len(kept):
            view.kept_ = kept
            return view
        if self.transformer_ is None:
            view.samples_ = _safe_indexing(self.samples_, kept)
        else:
            view.transformer_ = self.transformer_.restrict(kept)
        if self.rescaler_ is not None:
            view.rescaler_ = copy.copy(self.rescaler_)
            view.rescaler_.diagonal_ = self.rescaler_.diagonal_[kept]
        view.n_samples_fit_ = len(kept)
        return view

    def _rescaled(self, raw: np.ndarray, X: Any) -> np.ndarray:
        if self.scale == "diagonal" and self.metric is None:
            return self.rescaler_.transform(raw, self_similarities=self._diagonal(X))
        if self.scale == "diagonal" and not (self._is_precomputed or self.rescaler_.hollow_):
            return self.rescaler_.transform(raw, self_dissimilarities=self._diagonal(X))
        return self.rescaler_.transform(raw)

    @property
    def _what(self) -> str:
        return "similarities" if self.metric is None else "dissimilarities"

    def _check_params(self) -> None:
        require_choice("scale", self.scale, *SCALES, None)
        if (self.kernel is None) == (self.metric is None):
            raise InputError("Give either a kernel (a similarity) or a metric (a dissimilarity).")
        measure = self._measure
        is_transformer = self.metric is None and hasattr(measure, "fit_transform")
        if not (isinstance(measure, str) or callable(measure) or is_transformer):
            raise InputError(
                f"Expected a name, a callable or (as kernel) a transformer, not a {type(measure).__name__}."
            )
        names = (*kernel_metrics(), *FINGERPRINT_SIMILARITIES, "precomputed")
        if isinstance(self.kernel, str) and self.kernel not in names:
            raise InputError(
                f"Unknown kernel {self.kernel!r}. Choose from: {', '.join(names)}. "
                f"For a distance, write View(metric={self.kernel!r})."
            )
        if self.params and (
            is_transformer or self._is_precomputed or self.kernel in FINGERPRINT_SIMILARITIES
        ):
            raise InputError("params is only for a callable, or a kernel or metric of scikit-learn or SciPy.")
        if self.standardize and self._is_precomputed:
            raise InputError("standardize is for features, not for a precomputed matrix.")
        silent = self.kernel == "precomputed" or (is_transformer and not hasattr(measure, "self_similarity"))
        if self.scale == "diagonal" and silent:
            raise InputError(
                "scale='diagonal' needs the test rows' self-similarities, which this kernel does not give. "
                "Normalise a precomputed matrix beforehand with KernelNormalizer().fit_transform, use the "
                "transformer's own normalising, or give it a self_similarity(X) method."
            )

    def _new_transformer(self) -> Any:
        if self.kernel in FINGERPRINT_SIMILARITIES:
            return FingerprintKernel(similarity=self.kernel)
        return clone(self.kernel, safe=False) if hasattr(self.kernel, "fit_transform") else None

    def _new_rescaler(self) -> DoubleCenterer | KernelNormalizer | None:
        if self.metric is not None:
            return DoubleCenterer(square=self.square, scale=self.scale)
        return None if self.scale is None else KernelNormalizer(scale=self.scale)

    def _prepared(self, X: Any) -> Any:
        named = isinstance(self._measure, str) and self.transformer_ is None and not self._is_precomputed
        if not (named or self.standardize):
            return X
        X = _as_features(X, keep_sparse=not self.standardize)
        known = self.mean_ if self.standardize else self.samples_
        if known is not None and X.shape[1] != known.shape[-1]:
            raise InputError(f"There are {X.shape[1]} features, but {known.shape[-1]} were used in training.")
        return (X - self.mean_) / self.deviation_ if self.standardize else X

    def _between(self, A: Any, B: Any) -> np.ndarray:
        measure, params = self._measure, dict(self.params or {})
        require_memory(
            8 * count(A) * count(B), f"A view of {count(A):,} x {count(B):,} samples", FEWER_SAMPLES
        )
        if callable(measure):
            result = measure(A, B, **params)
            if np.shape(result) != (count(A), count(B)):
                raise InputError(
                    f"The callable must return the ({count(A)}, {count(B)}) matrix of its "
                    f"two sequences, but returned shape {np.shape(result)}."
                )
            return as_finite(result, self._what)
        if self.metric is None:
            return pairwise_kernels(A, B, metric=measure, **params)
        # Left to itself, SciPy would estimate these from the test rows as well.
        if measure == "seuclidean" and "V" not in params:
            params["V"] = np.var(self.samples_, axis=0, ddof=1)
        if measure == "mahalanobis" and "VI" not in params:
            params["VI"] = np.linalg.pinv(np.atleast_2d(np.cov(self.samples_.T)), hermitian=True)
        if measure in ("euclidean", "l2") and not (sparse.issparse(A) or sparse.issparse(B)):
            # scikit-learn expands the square, which cancels on features far from the origin.
            return cdist(A, B, "euclidean", **params)
        return pairwise_distances(A, B, metric=measure, **params)

    def _diagonal(self, X: Any) -> np.ndarray:
        if self.transformer_ is not None:
            return self.transformer_.self_similarity(X)
        blocks = (X[start : start + _DIAGONAL_BLOCK] for start in range(0, count(X), _DIAGONAL_BLOCK))
        return np.concatenate([self._between(block, block).diagonal() for block in blocks])


def _as_features(X: Any, *, keep_sparse: bool = False) -> Any:
    if keep_sparse and sparse.issparse(X):
        return sparse.csr_array(X, dtype=np.float64)
    features = as_finite(X, "features")
    if features.ndim != 2:
        raise InputError(f"Features must have shape (n_samples, n_features), not {features.shape}.")
    # Metrics such as Jaccard's warn unless bits stay bits.
    return features.astype(bool if getattr(X, "dtype", None) == np.bool_ else np.float64, copy=False)
