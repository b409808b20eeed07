"""The library's messages name arguments and classes. At the command line, they should name flags."""

import re

_READING = "key|labels_key|decimal|diagonal|delimiter|header|row_names|max_bytes"
_WORDINGS = {
    rf"\b(?:the option |(?<=which ))({_READING})\b": (lambda found: "--" + found[1].replace("_", "-")),
    r"\b(Raise|or) (max_iter|time_limit)\b": lambda found: f"{found[1]} --{found[2].replace('_', '-')}",
    r"\b([Ll]oosen) tol\b": r"\1 --tol",
    r"\b([Ll]ower) max_length\b": r"\1 --max-length",
    r"\bn_components=": "--set n_components=",
    r'Pass spectrum="clip"(.*), or use ASKFClassifier': r"Give --set spectrum=clip\1, or use --method askf",
    r"ASKFClassifier\(--set (n_components=\d+)\)": r"--method askf --set \1",
    r"(dissimilarity in row \d+, column \d+)": r"\1 (counted from 0)",
    r"\bsquare=False\b": "--squared",
    r"kreinopt\.kernels\.DoubleCenterer turns": "--dissimilarity turns",
    r"With a computed kernel, n_landmarks": "In Python, with a computed kernel, n_landmarks",
}


def in_flags(message: str) -> str:
    for pattern, wording in _WORDINGS.items():
        message = re.sub(pattern, wording, message)  # type: ignore[call-overload]
    return message
