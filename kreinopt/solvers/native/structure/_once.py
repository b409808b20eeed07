"""Several algorithms ask the same question of a form, first to bid for it and then to solve it."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from kreinopt.solvers.compile import Form

Finding = TypeVar("Finding")


def once_a_form(find: Callable[[Form], Finding]) -> Callable[[Form], Finding]:
    """Keeps the finding as long as the form lives, so the finding must not hold that very form."""
    known: WeakKeyDictionary[Form, Finding] = WeakKeyDictionary()

    @wraps(find)
    def remembered(form: Form) -> Finding:
        if form not in known:
            known[form] = find(form)
        return known[form]

    return remembered
