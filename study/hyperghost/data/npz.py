"""Reading an npz archive one row at a time, since numpy cannot memory-map one."""

import math
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy


def rows(path: Path, key: str) -> Iterator[np.ndarray]:
    with ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        length = math.prod(shape[1:]) * dtype.itemsize
        for _ in range(shape[0]):
            yield np.frombuffer(file.read(length), dtype).reshape(shape[1:])
