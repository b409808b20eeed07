"""What a formulation is asked to state a problem for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from kreinopt.gram import Gram, GramStack

Similarities = TypeVar("Similarities", bound=Gram | GramStack, covariant=True)


@dataclass(frozen=True, eq=False)
class Task(Generic[Similarities]):
    """One binary problem.

    Attributes
    ----------
    gram : the training similarities: a `Gram`, or a `GramStack` for a formulation that fuses several.
    y : the labels, as +1.0 and -1.0.
    weight : each sample's weight times its class's weight. Samples of weight 0 have been left out.
    data : the per-sample arrays that the formulation names in `sample_data`, cut to these samples.
    """

    gram: Similarities
    y: np.ndarray
    weight: np.ndarray
    data: Mapping[str, np.ndarray] = field(default_factory=dict)
