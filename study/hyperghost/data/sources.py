"""From the name of a data set to its unpacked arrays."""

from functools import cache
from pathlib import Path

from hyperghost.data import digits, medmnist, store
from hyperghost.data.dataset import Dataset, Source
from hyperghost.errors import HyperghostError, check_name

MAX_SIZE = 1024


def is_path(name: str, base: Path) -> bool:
    """Whether it names a user's files. A built-in name wins over a folder of that name."""
    if "/" in name or "\\" in name or Path(name).suffix:
        return True
    built_in = name == digits.NAME or name.removesuffix("3d-views").endswith("mnist")
    return not built_in and (base / name).is_dir()


@cache
def check_source(source: Source, base: Path = Path()) -> None:
    """Refuse a misspelt name or size. Downloads nothing, and needs no file to exist."""
    if source.size > MAX_SIZE:
        raise HyperghostError(f"a size of {source.size} px is beyond the limit of {MAX_SIZE}")
    if source.dataset == digits.NAME or is_path(source.dataset, base):
        if source.resize_from:
            raise HyperghostError(
                f"resize_from is for MedMNIST alone; {source.dataset} is resized without it"
            )
    else:
        check_name("data set", source.dataset, [*medmnist.names(), digits.NAME])
        medmnist.published_size(source)


def prepare(source: Source, folder: Path, base: Path) -> Dataset:
    """The data set, fetched and unpacked into the cache `folder` if it is not there yet.

    A user's relative path starts from `base`.
    """
    check_source(source, base)
    target = folder / source.key.replace(" ", "-")
    if source.dataset == digits.NAME:
        return store.cached(target, lambda scratch: digits.read(source.size))
    return store.cached(target, lambda scratch: medmnist.read(source, store.downloads(folder)))
