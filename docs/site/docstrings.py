"""The docstrings write `name : meaning` on one line, where NumPy's style expects a type after the colon."""

import re

import griffe

ENTRY = re.compile(r"^(\w+(?:, \w+)*) : ", re.MULTILINE)
SECTION = re.compile(r"^(?:Parameters|Attributes)\n-+\n.*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)


class OneLineEntries(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = SECTION.sub(lambda part: ENTRY.sub(r"\1\n    ", part[0]), obj.docstring.value)
