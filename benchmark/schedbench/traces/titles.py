"""Tell a column whose title is slightly off from one that has nothing to do with the trace."""

import difflib
import re
from collections.abc import Iterable

_TIME_LIMIT = re.compile(r"wall(time|clock)(limit|req\w*)?|(time)?limit|req\w*time|timereq\w*")
_ENDING = re.compile(r"(?<=....)(id|name|s|secs?|seconds|mins?|minutes|hours|raw)$")


def misspelt(unread: Iterable[object], missing: Iterable[str]) -> tuple[object, str] | None:
    """The first of the `unread` titles that seems to mean one of the `missing` names, and which."""
    names = {name.replace("_", ""): name for name in missing}
    for title in unread:
        word = re.sub(r"[\W_]", "", str(title).lower())
        stem = _TIME_LIMIT.sub("estimate", _ENDING.sub("", word))
        for plain, name in names.items():
            close = difflib.get_close_matches(plain, [word, stem], cutoff=0.8)
            if close or sorted(word) == sorted(plain):
                return title, name
    return None
