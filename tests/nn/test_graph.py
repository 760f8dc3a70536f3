import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import hyperghost as hg

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
NODE = st.integers(0, 4)


@given(
    edges=st.lists(st.tuples(NODE, NODE), max_size=12),
    weighted=st.booleans(),
    normalize=st.booleans(),
)
def test_every_form_of_a_graph_gives_equation_8(edges, weighted, normalize):
    layer, x = hg.nn.GraphConv(8, 4, normalize=normalize), torch.randn(2, 5, 8)
    torch.nn.init.normal_(layer.bias)
    index = torch.tensor(edges, dtype=torch.long).view(-1, 2).T
    weight = torch.rand(len(edges)) + 0.1 if weighted else None
    adjacency = torch.zeros(5, 5)
    for e, (source, target) in enumerate(edges):
        adjacency[target, source] += weight[e] if weighted else 1
    a = adjacency
    if normalize:
        a = a + (a.diag() == 0).diag()
        a = a / (a.sum(1)[:, None] * a.sum(1)).sqrt()
    expected = a @ x @ layer.linear.dense_weight().T + layer.bias
    for graph in (
        (index, weight),
        (index.int(), weight),
        [adjacency.to_sparse()],
        [adjacency.to_sparse_csr()],
    ):
        assert_close(layer(x, *graph), expected)


def test_edge_weights_can_be_learned():
    layer, x = hg.nn.GraphConv(4, 4, bias=False).double(), torch.randn(3, 4).double()
    weight = torch.rand(3, dtype=torch.float64, requires_grad=True)
    index = torch.tensor([[0, 1, 2], [1, 2, 2]])
    assert torch.autograd.gradcheck(lambda w: layer(x, index, w), weight)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([torch.eye(3)], "to_sparse"),
        ([torch.eye(4).to_sparse()], "for 3 nodes"),
        ([torch.eye(3).to_sparse(), torch.ones(3)], "own weights"),
        ([torch.tensor([[0], [3]])], "outside 0 to 2"),
        ([torch.tensor([[-1], [0]])], "outside 0 to 2"),
        ([torch.tensor([[0], [1]]), torch.ones(2)], "for 1 edges"),
        ([torch.tensor([[0], [1]]), -torch.ones(1)], "negative"),
    ],
)
def test_bad_graphs_are_refused(graph, message):
    with pytest.raises(hg.HyperghostError, match=message):
        hg.nn.GraphConv(4, 4)(torch.ones(3, 4), *graph)
