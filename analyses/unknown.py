"""How an analysis says that it has no answer. A pass takes that for no."""

from __future__ import annotations


class Unknown(Exception):
    """The analysis cannot tell. The argument is the reason, in words for the user."""
