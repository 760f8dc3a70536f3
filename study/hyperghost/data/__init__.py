"""MedMNIST, a user's images and the embedded demo set, unpacked for memory-mapping."""

from hyperghost.data.dataset import Card, Dataset, Source
from hyperghost.data.sources import check_source, prepare

__all__ = ["Card", "Dataset", "Source", "check_source", "prepare"]
