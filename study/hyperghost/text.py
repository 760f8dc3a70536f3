"""Keeping users' text as text in the files that they open."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_text(value: str) -> str:
    """A CSV cell that a spreadsheet shows rather than runs: formulas get a leading apostrophe.

    >>> [csv_text(value) for value in ("=1+1", "@home", "-ve", "-1", "+2.5e3", "a=b")]
    ["'=1+1", "'@home", "'-ve", '-1', '+2.5e3', 'a=b']
    """
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
