"""The rule for new points: read off a solved statement, and compared with the one that its author wrote."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.program.rule._rule import Rule, rule_of
    from kreinopt.program.rule._weights import unread_weights

__getattr__, __dir__ = lazy_exports(__name__)
