"""What the API reference cannot read from the source as it stands."""

import inspect
import pkgutil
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
    """Allows `name : meaning` on one line, and plain text after a section."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = SECTION.sub(_strict, obj.docstring.value).rstrip()


class MadeConstructors(griffe.Extension):
    """Estimators and formulations make their constructors from annotated fields, when they are imported."""

    def on_class_members(self, *, cls, **_):
        if "__init__" in cls.members or not cls.path.startswith(
            ("kreinopt.estimators", "kreinopt.formulations")
        ):
            return
        if hasattr(made := pkgutil.resolve_name(cls.path), "get_params"):
            parameters = [
                griffe.Parameter(
                    name,
                    kind=griffe.ParameterKind[p.kind.name.lower()],
                    default=None if p.default is p.empty else repr(p.default),
                )
                for name, p in inspect.signature(made.__init__).parameters.items()
            ]
            cls.set_member("__init__", griffe.Function("__init__", parameters=griffe.Parameters(*parameters)))
