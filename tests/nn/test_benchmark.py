import torch

from hyperghost.benchmarks import layers


def test_the_quick_benchmark_times_each_layer_beside_torchs():
    rows = layers.run(torch.device("cpu"), quick=True)
    names = {row.implementation for row in rows}
    assert {"torch.nn", "hg.nn, quaternion", "hg.nn, PH n=4"} <= names
    assert all(row.seconds > 0 for row in rows)
    assert all(row.speedup == 1 for row in rows if row.implementation == "torch.nn")
