import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from data.image_samples import picture, save
from hyperghost import HyperghostError
from hyperghost.data import images, limits
from hyperghost.data.pixels import WHITES, to_bytes

RGB = picture(0, 1)
GREY = RGB[..., 0]
GREY_RGB = np.dstack([GREY] * 3)


@pytest.mark.parametrize("name", ["a.PNG", "a.tif", "a.TIFF", "a.Bmp", "a.webp"])
def test_lossless_formats_agree(tmp_path, name):
    assert images.is_image(name)
    assert np.array_equal(images.decode(save(RGB, tmp_path / name, lossless=True), 16), RGB)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "png"), ("LA", "png"), ("P", "png"), ("P", "bmp"), ("RGBA", "png"), ("CMYK", "tif")],
)
def test_modes_agree(tmp_path, mode, suffix):
    path = save(Image.fromarray(GREY).convert(mode), tmp_path / f"a.{suffix}")
    assert np.array_equal(
        images.decode(path, 9), images.decode(save(GREY_RGB, tmp_path / "b.png"), 9)
    )


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_is_close(tmp_path, mode):
    path = save(Image.new("RGB", (40, 30), (200, 90, 30)).convert(mode), tmp_path / "a.JPG")
    assert np.abs(images.decode(path, 16) - np.array([200, 90, 30])).max() <= 2


def test_what_is_transparent_becomes_white(tmp_path):
    path = save(np.dstack([RGB, np.zeros_like(GREY)]), tmp_path / "a.png")
    assert (images.decode(path, 16) == 255).all()


@pytest.mark.parametrize(
    ("dtype", "factor", "suffix"),
    [
        ("<u2", 257, "png"),
        ("<u2", 257, "tif"),
        (">u2", 257, "tif"),
        ("<i4", 257, "tif"),
        ("<u2", 4095 / 255, "png"),
        ("<u2", 1, "png"),
        ("<f4", 1 / 255, "tif"),
    ],
)
def test_deep_grey_is_scaled(tmp_path, dtype, factor, suffix):
    path = save((GREY * float(factor)).astype(dtype), tmp_path / f"a.{suffix}")
    assert np.array_equal(images.decode(path, 16, images.survey([path])), GREY_RGB)


def test_deep_values_are_never_clipped(tmp_path):
    path = save(GREY.astype(np.uint16) * 257, tmp_path / "a.png")
    with pytest.raises(HyperghostError, match=r"a\.png.*outside 0 to 4095"):
        images.decode(path, 16, 4095)
    with pytest.raises(HyperghostError, match="run from -"):
        images.decode(save(-GREY.astype(np.int32), tmp_path / "b.tif"), 16)


@given(st.sampled_from(WHITES), st.lists(st.floats(0, 1), max_size=20))
def test_scaling_keeps_the_order_and_fills_the_range(white, shares):
    scaled = to_bytes((np.sort([0, 1, *shares]) * white).astype(np.uint16), white)
    assert (scaled[0], scaled[-1]) == (0, 255) and (np.diff(scaled.astype(int)) >= 0).all()


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, turns):
    upright = np.kron(GREY[:2, :3], np.ones((16, 16), np.uint8))
    exif = Image.Exif()
    exif[274] = orientation
    options = {"lossless": True} | ({"quality": 100} if suffix == "jpg" else {})
    path = save(np.rot90(upright, turns), tmp_path / f"a.{suffix}", exif=exif, **options)
    clean = save(upright, tmp_path / "clean.png")
    assert np.array_equal(images.decode(path, 16), images.decode(clean, 16))


def test_a_stack_is_refused_and_a_thumbnail_is_not(tmp_path):
    frame = Image.fromarray(RGB)
    path = save(RGB, tmp_path / "a.tif", save_all=True, append_images=[frame.resize((4, 4))])
    assert np.array_equal(images.decode(path, 16), RGB)
    with pytest.raises(HyperghostError, match="several frames"):
        images.survey([save(RGB, path, save_all=True, append_images=[frame])])


def test_every_bad_file_is_named(tmp_path):
    good = save(RGB, tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:400])
    (tmp_path / "empty.jpg").touch()
    save(RGB, tmp_path / "other.gif")
    names = ["cut.png", "good.png", "empty.jpg", "other.gif", "absent.png"]
    with pytest.raises(HyperghostError, match="4 problems") as caught:
        list(images.decode_all([tmp_path / name for name in names], 16, None))
    assert [name for name in names if name not in str(caught.value)] == ["good.png"]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    header = bytearray((path := save(RGB, tmp_path / "a.bmp")).read_bytes())
    header[18:26] = side.to_bytes(4, "little") * 2
    path.write_bytes(header)
    with pytest.raises(HyperghostError, match=f"limit of {limits.MAX_PIXELS:,} pixels"):
        images.survey([path])
