import json

import pandas as pd
import pytest

import hyperghost as hg
from analysis.fabricate import DIVERGED, STUDY, fill, make_project, only
from hyperghost.cli import main


def results(root, text=STUDY, **options):
    return hg.load_results(fill(make_project(root, small=text), **options).root)


def test_frames_are_tidy_and_agree(tmp_path):
    found = results(tmp_path)
    assert (len(found.runs), len(found.curves), len(found.predictions)) == (9, 18, 1800)
    keys = ["study", "setting", "method", "seed"]
    accuracy = found.predictions.groupby(keys)["correct"].mean()
    assert accuracy.to_dict() == pytest.approx(
        found.runs.set_index(keys)["test_accuracy"].to_dict()
    )
    assert set(found.predictions.query("leaked")["image"]) == {0, 199}


def test_means_with_and_without_leaked_images(tmp_path):
    means = results(tmp_path).means.query("method == 'R'").set_index("metric")
    assert means.loc["test_accuracy", ["mean", "sd", "floor"]].tolist() == [0.895, 0.005, 0.55]
    assert means.loc["unleaked_accuracy", "mean"] == pytest.approx(178 / 198, abs=1e-6)
    assert pd.isna(means.loc["test_auc", "low"])


def test_declared_contrasts(tmp_path):
    contrasts = results(tmp_path).contrasts
    assert contrasts["difference"].tolist() == [0.3, 0.005]
    assert contrasts["verdict"].tolist() == ["better", "equivalent"]
    assert contrasts["p_holm"][0] == pytest.approx(2 * contrasts["p"][0], abs=1e-13)


@pytest.mark.parametrize(
    ("changes", "note"), [(None, "seeds are missing"), (DIVERGED, "1 diverged")]
)
def test_a_lost_seed_withholds_the_verdict(tmp_path, changes, note):
    found = results(tmp_path, change=only("none", 1, changes))
    whole, short = found.contrasts.itertuples()
    assert whole.verdict == "better"
    assert (short.verdict, short.note, short.n, short.seeds) == ("no verdict", note, 2, 3)
    assert short.difference == 0.005
    assert set(found.means.query("method == 'none'")["n"]) == {2}


def test_one_seed_gets_no_verdict(tmp_path):
    contrasts = results(tmp_path, STUDY.replace("seeds: 3", "seeds: 1")).contrasts
    assert set(zip(contrasts["verdict"], contrasts["note"], strict=True)) == {
        ("no verdict", "one seed")
    }


def test_unshared_device_and_precision_are_flagged(tmp_path):
    text = STUDY.replace("method: probe}", "method: probe, precision: bfloat16}")
    contrasts = results(tmp_path, text, change=only("none", 0, {"device": "cuda"})).contrasts
    assert contrasts["note"].tolist() == ["precisions differ", "devices differ"]


def test_stale_records_reach_no_table(tmp_path):
    results(tmp_path)
    make_project(tmp_path, small=STUDY.replace("method: probe}", "method: probe, rate: 0.1}"))
    assert set(hg.load_results(tmp_path).runs["method"]) == {"R", "none"}


def test_other_data_cannot_be_paired(tmp_path):
    text = STUDY.replace("method: probe}", "method: probe, dataset: breastmnist, resize_from: 28}")
    assert results(tmp_path, text).contrasts["note"][0] == "the test items differ"


def test_a_lower_is_better_metric(tmp_path):
    text = STUDY.replace("margin: 0.05", "margin: 0.05, metric: error, lower_is_better: true")
    gain = results(tmp_path, text).contrasts.iloc[0]
    assert (gain["verdict"], round(gain["difference"], 1)) == ("better", -0.3)


def test_a_contrast_of_your_own(tmp_path):
    found = results(tmp_path)
    assert found.contrast("small", ("probe", "none"), margin=0.01)["verdict"].item() == "worse"
    auc = found.contrast("small", ("probe", "none"), margin=0.01, metric="test_auc")
    assert auc["note"].item() == "no test_auc for each test item"
    with pytest.raises(hg.HyperghostError, match="did you mean 'probe'"):
        found.contrast("small", ("prob", "none"), margin=0.01)
    with pytest.raises(hg.HyperghostError, match="did you mean 'test_accuracy'"):
        found.contrast("small", ("probe", "none"), margin=0.01, metric="test_acuracy")


def test_aggregate_keeps_searches_apart_and_counts_shared_trials_once(tmp_path):
    searched = STUDY.replace("method: probe}", "method: probe, search: {rate: [3e-3, 1e-2, 3e-2]}}")
    project = fill(make_project(tmp_path, first=STUDY, second=searched))
    assert main(["aggregate", "--root", str(tmp_path)]) == 0
    runs, search, compute = (
        pd.read_csv(project.results / f"{n}.csv") for n in ("runs", "search", "compute")
    )
    required = "study dataset size backbone method algebra layers seed epochs trainable_params"
    assert {*required.split(), "val_accuracy", "test_accuracy", "test_auc", "device"} <= {*runs}
    assert (len(runs), set(runs["seed"])) == (18, {0, 1, 2})
    assert search.set_index("rate")["chosen"].to_dict() == {3e-3: False, 1e-2: True, 3e-2: False}
    assert compute[["trials", "hours"]].to_numpy().tolist() == [[9, 0.9], [6, 0.6]]
    metrics = json.loads((project.results / "metrics.json").read_text())
    assert metrics["first"]["R"] == {"test_accuracy": 0.895, "n": 3}
