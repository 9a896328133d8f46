"""Exceptions and warnings that users see, and a helper for their messages."""

import difflib
from collections.abc import Iterable

_MAX_LISTED_CHOICES = 30
#: The cost of `difflib` grows with the length of the value.
_MAX_COMPARED_LENGTH = 200


class UserError(Exception):
    """Invalid usage, config or data. The CLI prints the message without a traceback."""


class TooLargeError(MemoryError):
    """A fit's estimated memory exceeds the limit. Raised before training starts."""


class PathDroppedWarning(UserWarning):
    """A search's fast path ran out of memory. Refits give the same scores, but are slower."""


class PathMismatchError(ValueError):
    """An estimator's `held_out_outputs` disagrees with a refit of the same candidate."""


def format_suggestion(value: object, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice closest to `value`, or lists the choices."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    compared = str(value).lower()[:_MAX_COMPARED_LENGTH]
    if matches := difflib.get_close_matches(compared, by_lowercase, n=1):
        return f"Did you mean {by_lowercase[matches[0]]}?"
    names = list(by_lowercase.values())
    if not names:
        return "There are none."
    suffix = ", ..." if len(names) > _MAX_LISTED_CHOICES else "."
    return f"Choose from: {', '.join(names[:_MAX_LISTED_CHOICES])}{suffix}"
