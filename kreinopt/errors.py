"""The errors and warnings that kreinopt raises on purpose."""

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "FormulationError",
    "InfeasibleError",
    "InputError",
    "KreinoptError",
    "KreinoptWarning",
    "MissingExtraError",
    "SolverError",
]


class KreinoptError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(KreinoptError, ValueError):
    """Data, a file or a parameter cannot be used. The message names the cause and the place."""


class FormulationError(KreinoptError, ValueError):
    """A statement is malformed or not convex."""


class InfeasibleError(FormulationError):
    """A statement has no feasible point, or no finite optimum."""


class SolverError(KreinoptError, RuntimeError):
    """A solver declined the statement or returned no usable point."""


class MissingExtraError(KreinoptError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return f'{feature} needs the {extra!r} extra. In a clone of kreinopt, run: pip install ".[{extra}]"'


class KreinoptWarning(UserWarning):
    """Base of every warning."""


class ConvergenceWarning(KreinoptWarning):
    """A solution stopped at a limit or failed its certificate."""


class DataWarning(KreinoptWarning):
    """The input was used, but it is probably not what was meant."""
