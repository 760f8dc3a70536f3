import json
from pathlib import Path

import pytest
import timm
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import hyperghost as hg

STORED = Path(__file__).parent / "format-1"


def small_model():
    model = nn.Sequential(
        nn.Conv1d(6, 4, 2, bias=False), nn.BatchNorm1d(4), nn.Flatten(), nn.Linear(8, 2)
    )
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.copy_((torch.arange(parameter.numel()) * 7 % 11 - 4.5).view_as(parameter) / 8)
    return model.eval()


@pytest.mark.parametrize("name", ["scrambled", "gaussian", "V", "lora"])
def test_adapters_of_format_1_still_give_their_outputs(name):
    expected = json.loads((STORED / "outputs.json").read_text())[name]
    adapted = hg.load_adapter(small_model(), STORED / f"{name}.safetensors")
    found = adapted(torch.linspace(-1, 1, 18).view(1, 6, 3))
    assert found[0].tolist() == pytest.approx(expected, rel=1e-4)


def test_other_weights_architectures_and_heads_are_refused(tmp_path):
    model, path = timm.create_model("test_resnet", num_classes=3), tmp_path / "adapter"
    hg.save_adapter(hg.embed(model, "stem"), path)
    assert path.stat().st_size < 20_000
    with pytest.raises(hg.HyperghostError, match=r"trained on test_resnet.*other weights"):
        hg.load_adapter(timm.create_model("test_resnet", num_classes=3), path)
    with pytest.raises(hg.HyperghostError, match=r"trained on test_resnet.*has no"):
        hg.load_adapter(timm.create_model("test_vit"), path)
    model.reset_classifier(5)
    with pytest.raises(hg.HyperghostError, match="number of classes"):
        hg.load_adapter(model, path)
    model.reset_classifier(3)
    assert hg.summary(hg.load_adapter(model, path)).head == ["fc"]


def test_a_parameter_unfrozen_by_hand_is_stored_too(tmp_path):
    adapted = hg.embed(small_model(), "0")
    adapted[1].weight.requires_grad_().data.fill_(3)
    hg.save_adapter(adapted, tmp_path / "adapter")
    assert hg.load_adapter(small_model(), tmp_path / "adapter")[1].weight.tolist() == [3] * 4


def test_foreign_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "file"
    torch.save(small_model().state_dict(), path)
    with pytest.raises(hg.HyperghostError, match="not a hyperghost adapter"):
        hg.load_adapter(small_model(), path)
    with safe_open(STORED / "V.safetensors", "pt") as file:
        header = json.loads(file.metadata()["hyperghost"]) | {"format": 99}
    save_file(load_file(STORED / "V.safetensors"), path, {"hyperghost": json.dumps(header)})
    with pytest.raises(hg.HyperghostError, match="format 99; upgrade"):
        hg.load_adapter(small_model(), path)
