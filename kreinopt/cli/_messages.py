"""The library's messages name arguments and classes. At the command line, they should name flags."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kreinopt.cli._output import note
from kreinopt.errors import ConvergenceWarning


def _counted_from_one(found: re.Match[str]) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), found[0])


NO_DIAGONAL = "For similarities that were saved without their diagonal, give its value with --diagonal."
_READING = "key|labels_key|decimal|diagonal|delimiter|header|row_names|max_bytes"
_WORDINGS = {
    rf"\b(?:the option |(?<=which ))({_READING})\b": (lambda found: "--" + found[1].replace("_", "-")),
    r"\b(Raise|or) (max_iter|time_limit)\b": lambda found: f"{found[1]} --{found[2].replace('_', '-')}",
    r"\b([Ll]oosen) tol\b": r"\1 --tol",
    r"\b([Ll]ower) max_length\b": r"\1 --max-length",
    r"\bn_components=": "--set n_components=",
    r'Pass spectrum="clip"(.*), or use ASKFClassifier': r"Give --set spectrum=clip\1, or use --method askf",
    r"ASKFClassifier\(--set (n_components=\d+)\)": r"--method askf --set \1",
    r"\bMatrix \d+ of the stack|\bmatri(x|ces) \d[\d, and]* (is|are) indefinite": _counted_from_one,
    r"\bsquare=False\b": "--squared",
    r"kreinopt\.kernels\.DoubleCenterer (turns distances into similarities\.)": rf"--dissimilarity \1 {NO_DIAGONAL}",
    r"With a computed kernel, n_landmarks": "In Python, with a computed kernel, n_landmarks",
}


def in_flags(message: str) -> str:
    for pattern, wording in _WORDINGS.items():
        message = re.sub(pattern, wording, message)  # type: ignore[call-overload]
    return message


@contextmanager
def brief_warnings() -> Iterator[None]:
    """Show each warning once. Of those that a fit gives anew for every fold and class, show the first."""
    seen: set[str] = set()
    kinds: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        kind = text = str(message)
        if issubclass(category, ConvergenceWarning) or re.search(
            "The (learned spectrum|search left out)", text
        ):
            kind = re.sub(r"^For the class .*?: |\d[\d.e+-]*", "", text)
        if kind not in kinds:
            note(f"Warning: {in_flags(text)}")
        seen.add(text)
        kinds.add(kind)

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield
        finally:
            if len(seen) > len(kinds):
                note(f"Warning: {len(seen) - len(kinds)} more like the above, for other folds or classes.")
