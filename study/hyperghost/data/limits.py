"""How much a user may bring, and how many faults one message names."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from hyperghost.errors import HyperghostError

MAX_IMAGES = 1_000_000
MAX_PIXELS = 160_000_000
MAX_CLASSES = 2_000
MAX_SIZE = 1024
MAX_CSV_BYTES = 500_000_000


def check_count(count: int, where: object) -> None:
    if count > MAX_IMAGES:
        raise HyperghostError(f"{where} has more than {MAX_IMAGES:,} images, which is the limit")


def check_pixels(width: int, height: int, where: object) -> None:
    if width * height > MAX_PIXELS:
        raise HyperghostError(
            f"{where}: {width} × {height} is beyond the limit of {MAX_PIXELS:,} pixels"
        )


def check_disk(needed: int, folder: Path) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise HyperghostError(
            f"unpacking needs {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free; "
            "make room, or choose a smaller size"
        )


def refuse(faults: Sequence[str], shown: int = 20) -> None:
    """Raise one error for all the faults, if there are any, so that one round fixes them."""
    if len(faults) == 1:
        raise HyperghostError(faults[0])
    if faults:
        more = [f"and {len(faults) - shown:,} more"] if len(faults) > shown else []
        raise HyperghostError("\n  ".join([f"{len(faults):,} problems:", *faults[:shown], *more]))
