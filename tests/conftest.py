import os

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NO_GPU)])
def device(request):
    return torch.device(request.param)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """A tiny timm model, whose seeded random weights are served from a mirror folder."""
    import timm
    from safetensors.torch import save_file

    name = "test_efficientnet.r160_in1k"
    torch.manual_seed(0)
    model = timm.create_model(name)
    with torch.no_grad():
        for norm in model.modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.momentum = 1.0
                norm.weight.uniform_(0.5, 1.5)
                norm.bias.uniform_(-0.2, 0.2)
        # Statistics of smooth, grey-ish images keep the random network's activations in range.
        model(
            torch.nn.functional.interpolate(
                torch.randn(64, 1, 8, 8) + 0.3 * torch.randn(64, 3, 8, 8), 32
            )
            * 2
        )
    mirror = tmp_path_factory.mktemp("mirror")
    save_file(model.state_dict(), mirror / f"{name}.safetensors")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYPERGHOST_MIRROR", str(mirror))
        yield name
