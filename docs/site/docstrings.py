"""Two liberties of the docstrings, put into NumPy's style: `name : meaning` on one line, and text after a section."""

import re

import griffe

SECTION = re.compile(
    r"^((?:Parameters|Attributes)\n-+\n.*?)(?:\Z|\n\n(?=(\w+\n-+\n)|(.)))", re.MULTILINE | re.DOTALL
)
ENTRY = re.compile(r"^(\w+(?:, \w+)*) : ", re.MULTILINE)


def _strict(section):
    entries, _, text_follows = section.groups()
    return ENTRY.sub(r"\1\n    ", entries) + ("\n\nNotes\n-----\n" if text_follows else "\n\n")


class NumpyStyle(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = SECTION.sub(_strict, obj.docstring.value).rstrip()
