"""What a folder and a CSV have in common: a list of labelled files."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from hyperghost.data.dataset import Split

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Entry(NamedTuple):
    path: Path
    label: str
    split: Split


def class_name(text: str) -> str:
    """One spelling for each name: macOS writes an accent apart from its letter."""
    printable = text.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", printable).strip()


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["grade 10", "grade 2", "Grade 3"], key=natural)
    ['grade 2', 'Grade 3', 'grade 10']
    """
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name
