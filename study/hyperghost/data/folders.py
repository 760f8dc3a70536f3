"""A folder with a subfolder for each class, with or without splits above them."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from hyperghost.data.dataset import Split
from hyperghost.data.images import is_image
from hyperghost.data.limits import check_count, refuse
from hyperghost.data.listing import SPLIT_NAMES, Entry, class_name, natural

_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "__pycache__", "@eadir"}


def _children(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its subfolders and its files, in order, without those that systems and editors leave."""
    with os.scandir(folder) as scan:
        found = {e.name: e.is_dir() for e in scan if e.name.lower() not in _CLUTTER}
    check_count(len(found), folder)
    names = sorted((name for name in found if not name.startswith(".")), key=natural)
    return [folder / n for n in names if found[n]], [folder / n for n in names if not found[n]]


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) not in above:  # a link may lead back up
        folders, files = _children(folder)
        yield from files
        for each in folders:
            yield from _walk(each, above | {real})


def images_in(folder: Path) -> list[Path]:
    """The images at any depth. Other files are passed over, with a note."""
    images: list[Path] = []
    others: list[Path] = []
    for path in _walk(folder):
        (images if is_image(path.name) else others).append(path)
        check_count(len(images), folder)
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        print(f"Not images, so passed over: {others[0]}{more}", file=sys.stderr)
    return images


def _splits(root: Path, faults: list[str]) -> list[tuple[Path, Split]]:
    folders, _ = _children(root)
    named = [folder for folder in folders if folder.name.lower() in SPLIT_NAMES]
    # A class may be called "train". A split has folders in it.
    if not any(_children(folder)[0] for folder in named):
        return [(root, "train")]
    faults += [
        f"{folder} lies beside the splits, but is not called train, val or test"
        for folder in folders
        if folder not in named and images_in(folder)
    ]
    return [(folder, SPLIT_NAMES[folder.name.lower()]) for folder in named]


def read(root: Path) -> list[Entry]:
    entries: list[Entry] = []
    faults: list[str] = []
    empty: list[Path] = []
    for parent, split in _splits(root, faults):
        folders, files = _children(parent)
        if loose := [path for path in files if is_image(path.name)]:
            faults.append(
                f"{loose[0]} has no class: {parent} must hold one subfolder for each class"
            )
        for folder in folders:
            label, paths = class_name(folder.name), images_in(folder)
            entries += [Entry(path, label, split) for path in paths]
            check_count(len(entries), root)
            if not paths:
                empty.append(folder)
    trained = {entry.label for entry in entries if entry.split == "train"}
    faults += [
        f"the class {class_name(folder.name)!r} is empty: {folder} has no images"
        for folder in empty
        if class_name(folder.name) not in trained
    ]
    refuse(faults)
    return entries
