import shutil
import unicodedata
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data.image_samples import picture, save, write_classes
from hyperghost import HyperghostError
from hyperghost.data import images, limits
from hyperghost.data.splitting import hold_out

ROWS = [(f"pets/{name}/{index:02}.png", name) for name in ("cat", "dog") for index in range(5)]
CLEAN = "path,label\n" + "".join(f"{path},{label}\n" for path, label in ROWS)
PIXELS = np.stack([picture(index, shade) for shade in (0, 1) for index in range(5)])
LABELS = np.repeat([0, 1], 5)


@pytest.fixture
def pets(tmp_path):
    return write_classes(tmp_path / "pets")


@pytest.fixture
def load_npz(tmp_path, load):
    def load_npz(**changes):
        arrays = {"train_images": PIXELS, "train_labels": LABELS} | changes
        np.savez_compressed(tmp_path / "own.npz", **arrays)
        return load("own.npz")

    return load_npz


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=60))
def test_a_split_is_stratified_and_keeps_copies_together(keys):
    labels = np.array([label for label, _ in keys])
    kept, held = hold_out(range(len(keys)), labels, keys, 0.2)
    assert sorted(kept + held) == list(range(len(keys)))
    assert not {keys[row] for row in kept} & {keys[row] for row in held}
    assert set(labels[kept]) == set(labels)
    taken = Counter(label for label, _ in {keys[row] for row in held})
    for label, count in Counter(label for label, _ in set(keys)).items():
        assert abs(taken[label] - 0.2 * count) < 1 and (taken[label] or count == 1)


def test_a_folder_gets_a_validation_split_without_copies_across_it(pets, load):
    for path in list(pets.rglob("*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    dataset = load("pets")
    assert dataset.card.counts == {"train": 16, "val": 4} and not dataset.card.duplicates
    for split, pixels in dataset.images.items():
        assert np.array_equal(pixels.mean(axis=(1, 2, 3)) > 100, dataset.labels[split])


def test_a_study_gets_a_test_split_too(pets, load):
    assert load("pets").card.counts == {"train": 8, "val": 2}
    card = load("pets", need_test=True).card
    assert card.counts == {"train": 6, "val": 2, "test": 2} and not card.duplicates


def test_given_splits_are_kept(tmp_path, load):
    for name, count, first in ("Train", 5, 0), ("valid", 2, 5), ("test", 3, 6):
        write_classes(tmp_path / "pets" / name, count=count, first=first)
    card = load("pets").card
    assert card.counts == {"train": 10, "val": 4, "test": 6} and card.leaked == (0, 3)
    shutil.rmtree(tmp_path / "pets" / "valid")
    assert load("pets").card.counts == {"train": 8, "val": 2, "test": 6}


def test_a_class_may_be_called_train_and_a_folder_mnist(tmp_path, load):
    write_classes(tmp_path / "mnist", ("bus", "train"))
    assert load("mnist").card.classes == ("bus", "train")


def test_clutter_changes_nothing(pets, load):
    clean = load("pets").card
    for folder in pets, pets / "cat":
        for name in ".DS_Store", "._00.png", "Thumbs.db", "notes.txt":
            (folder / name).write_bytes(b"\0junk")
        for name in ".ipynb_checkpoints", "__MACOSX":
            save(picture(9), folder / name / "00-checkpoint.png")
    (pets / "dog" / "loop").symlink_to(pets / "dog")
    assert load("pets").card == clean


def test_class_names_stay_as_written(tmp_path, load):
    names = ["=1+1", "50% a_b & c", "café"]
    write_classes(tmp_path / "set" / "train", names)
    write_classes(tmp_path / "set" / "test", [unicodedata.normalize("NFD", names[2])], first=9)
    assert set(load("set").card.classes) == set(names)


def test_twelve_bit_images_share_one_scale(tmp_path, load):
    for index, value in enumerate([0, 257, 1028, 4095]):
        save(np.full((9 + index, 20), value, np.uint16), tmp_path / f"set/{index % 2}/{index}.tif")
    dataset = load("set")
    pixels = np.concatenate(list(dataset.images.values()))
    assert pixels.shape == (4, 16, 16, 1) and dataset.card.white == 4095
    assert np.unique(pixels).tolist() == [0, 16, 64, 255]


def test_it_is_unpacked_again_only_when_files_change(pets, load, monkeypatch):
    first = load("pets").card
    with monkeypatch.context() as patch:
        patch.setattr(images, "decode", lambda *_, **__: pytest.fail("decoded again"))
        assert load("pets").card == first
    save(picture(77), pets / "cat" / "00.png")
    assert load("pets").card.sha256 != first.sha256


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "cat" / "03.png").write_text("no"), r"03\.png: damaged"),
        (lambda root: (root / "cat" / "l.png").symlink_to("gone"), r"l\.png: there is no such"),
        (lambda root: (root / "cat" / "IMG.HEIC").touch(), r"IMG\.HEIC"),
        (lambda root: (root / "fox").mkdir(), "'fox' is empty"),
        (lambda root: shutil.rmtree(root / "dog"), "single class, 'cat'"),
        (lambda root: save(picture(0), root / "loose.png"), r"loose\.png has no class"),
        (lambda root: write_classes(root / "train"), "beside the splits"),
        (lambda root: [path.unlink() for path in root.glob("*/0[1-4].png")], "too small"),
    ],
)
def test_a_bad_folder_is_refused_by_name(pets, load, spoil, message):
    spoil(pets)
    with pytest.raises(HyperghostError, match=message):
        load("pets")


def test_a_class_only_in_the_test_split_is_named(tmp_path, load):
    write_classes(tmp_path / "set" / "train")
    write_classes(tmp_path / "set" / "test", ("cat", "fox"))
    with pytest.raises(HyperghostError, match="'fox' occurs only in test"):
        load("set")


@pytest.mark.parametrize("name", ["pets", "list.csv", "own.npz"])
def test_too_many_images_are_refused(pets, tmp_path, load, monkeypatch, name):
    (tmp_path / "list.csv").write_text(CLEAN)
    np.savez(tmp_path / "own.npz", train_images=PIXELS, train_labels=LABELS)
    monkeypatch.setattr(limits, "MAX_IMAGES", 9)
    with pytest.raises(HyperghostError, match="more than 9 images"):
        load(name)


def test_too_little_disk_is_found_before_unpacking(pets, load, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(HyperghostError, match="make room"):
        load("pets")


CSV_VARIANTS = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n").replace("/", "\\"),
    "tabs": CLEAN.replace(",", "\t"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "padded": CLEAN.replace(",", " , "),
    "title": "sep=,\nOur pets, 2024\n\n" + CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "other headings": CLEAN.replace("path,label", "File Name,Diagnosis"),
    "twice": CLEAN + CLEAN,
    "index, reordered": ",Class,note,image_path\n"
    + "".join(f'0,{label},"a;\nb",{path}\n' for path, label in reversed(ROWS)),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_a_csv_equals_the_folder(pets, tmp_path, load, variant):
    (tmp_path / "list.CSV").write_bytes(CSV_VARIANTS[variant].encode())
    assert load("list.CSV").card == load("pets").card


def test_a_csv_may_give_splits_and_any_class_name(pets, tmp_path, load):
    names = {"cat": "NA", "dog": "'=a, b"}
    rows = [f"{p};{names[n]};{'Test' if '04' in p else 'train'}\n" for p, n in ROWS]
    (tmp_path / "list.csv").write_text("path;label;split\n" + "".join(rows))
    card = load("list.csv").card
    assert card.classes == ("=a, b", "NA") and card.counts == {"train": 6, "val": 2, "test": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "pets/gone.png,cat", r"line 12: there is no file .*gone\.png"),
        (CLEAN + "pets/cat/00.png,", "line 12 has no label"),
        (CLEAN + ",cat", "line 12 has no path"),
        (CLEAN + "pets/cat/00.png,dog", "'dog', and an earlier line 'cat'"),
        (CLEAN + "pets/cat/00.png,cat,tabby", "line 12 has 3 cells"),
        (CLEAN.replace(",cat", ',"cat', 1), "quote left open"),
        (CLEAN.replace("path,label", "a,b,c"), "header that names 'path' and 'label'"),
        ("path,label,split\npets/cat/00.png,cat,tset", "did you mean 'test'"),
        (CLEAN + "é.png,cat", "not UTF-8"),
        ("path,label\npets/cat/00.png,1\npets/cat/01.png,1.0", "both '1' and '1.0'"),
        ("path,label\n", "no training images"),
        ("", "needs a header"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_csv_is_refused_by_line(pets, tmp_path, load, text, message):
    (tmp_path / "list.csv").write_text(text, "cp1252")
    with pytest.raises(HyperghostError, match=message):
        load("list.csv")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"train_labels": LABELS[:, None].astype(np.uint8)},
        {"train_labels": LABELS.astype(float)},
        {"train_labels": np.eye(2)[LABELS]},
        {"train_labels": np.array(["cat", "dog"])[LABELS]},
        {"train_images": PIXELS.astype(np.int64)},
        {"train_images": PIXELS / 255},
        {"train_images": PIXELS.astype(np.uint16) * 257},
        {"train_images": np.asfortranarray(PIXELS)},
        {"train_images": np.concatenate([PIXELS, np.full_like(PIXELS[..., :1], 255)], -1)},
        {"val_images": PIXELS[:0], "val_labels": LABELS[:0]},
    ],
)
def test_an_npz_equals_the_folder(pets, load, load_npz, changes):
    assert load_npz(**changes).card.sha256 == load("pets").card.sha256


def test_an_npz_may_be_grey_and_multi_label(load_npz):
    labels = np.stack([LABELS, np.arange(10) % 2, LABELS], axis=1)
    dataset = load_npz(train_images=PIXELS[..., :1], train_labels=labels)
    assert dataset.card.task == "multi-label" and dataset.images["val"].shape[1:] == (16, 16, 1)
    assert dataset.labels["train"].shape[1] == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_labels": LABELS.astype(object)}, "pickled"),
        ({"train_labels": LABELS[:9]}, "for 10 images"),
        ({"train_labels": LABELS / 2}, "0.5 is not a whole number"),
        ({"train_labels": np.stack([LABELS, LABELS + 1], 1)}, "0 or 1"),
        ({"train_labels": np.eye(3)[LABELS]}, "'2' is empty"),
        ({"train_images": PIXELS.transpose(0, 3, 1, 2)}, "height, width, channels"),
        ({"train_images": PIXELS / 128 - 1}, r"train_images\[0\]: its values run from -"),
        ({"train_images": PIXELS * np.nan}, "nan"),
        ({"test_images": PIXELS}, "has no test_labels"),
        ({"test_images": PIXELS, "test_labels": LABELS + 1}, "'2' occurs only in test"),
    ],
)
def test_a_bad_npz_is_refused(load_npz, changes, message):
    with pytest.raises(HyperghostError, match=message):
        load_npz(**changes)


def test_a_damaged_npz_is_refused(load_npz, load, tmp_path):
    load_npz()
    content = (path := tmp_path / "own.npz").read_bytes()
    for damaged in content[:500], content[:3000] + bytes(50) + content[3050:]:
        path.write_bytes(damaged)
        with pytest.raises(HyperghostError, match="damaged"):
            load("own.npz")
