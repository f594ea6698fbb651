import os
import struct
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms, ImageDraw, ImageFont
from screens import painting
from test_images import encoded

import d2faster
from d2faster import image_formats
from d2faster.cli import main
from d2faster.errors import ImageError
from d2faster.images import decode_image, image_files, load_image

PHOTO = Image.fromarray(painting(0, 64, 64))
GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)
SUFFIXES = [".jfif", ".avif", ".ico", ".JPE", ".jp2", ".tga", ".qoi", ".pcx", ".sgi", ".dds", ".dib", ".pnm"]


def heic(image, **options):
    """Written without registering the plugin, which d2faster must do itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(Image.SAVE, "HEIF", lambda image, file, _: pillow_heif.from_pillow(image).save(file, **options))
        return encoded(image, "HEIF")


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".heic"])
def test_a_folder_gives_every_format(tmp_path, suffix):
    path = tmp_path / f"photo{suffix}"
    path.write_bytes(heic(PHOTO, quality=95)) if suffix == ".heic" else PHOTO.save(path, quality=95)
    assert image_files(tmp_path) == [path]
    assert np.abs(load_image(path, "L") - np.asarray(PHOTO.convert("L"), int)).mean() < 3


def test_without_its_extra_heic_is_reported_and_the_rest_is_done(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.heic").write_bytes(heic(PHOTO))
    PHOTO.save(tmp_path / "b.png")
    monkeypatch.setattr(Image, "ID", [name for name in Image.ID if name != "HEIF"])
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    image_formats._register_heif.cache_clear()
    assert main(["extract", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert "a.heic" in printed.err and '".[heic]"' in printed.err and "extracted 1," in printed.out


def test_each_picture_that_a_folder_leaves_out_is_named(tmp_path, caplog):
    (folder := tmp_path / "photos").mkdir()
    for name in ("kept.png", "download", "raw.NEF", ".hidden.png", ".git/object", "dir.png/inner.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        PHOTO.save(folder / name, "PNG")
    for name in ("logo.svg", "notes.txt", "cloud.pcd", "features.h5", "film.mpg", "empty.jpg"):
        (folder / name).write_text("")
    (folder / "elsewhere").symlink_to(tmp_path)
    (folder / "again").symlink_to(folder / "dir.png")
    os.mkfifo(folder / "pipe")
    assert [path.name for path in image_files(folder)] == ["inner.png", "empty.jpg", "kept.png"]
    skipped = [Path(message.partition(": skipped")[0]).name for message in caplog.messages]
    assert skipped == ["download", "elsewhere", "logo.svg", "raw.NEF"]


def test_postscript_is_never_run():
    with pytest.raises(ImageError, match="not an image in a supported format"):
        load_image(encoded(PHOTO, "EPS"), "RGB")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file_format", ["AVIF", "ICO", "QOI", "TGA", "DDS", "SGI", "PCX", "TIFF"])
@given(st.integers(0, 160), st.binary(min_size=1, max_size=2), st.integers(20, 4000))
def test_a_damaged_file_gives_pixels_or_an_image_error(file_format, place, noise, length):
    data = bytearray(encoded(PHOTO.resize((16, 16)), file_format))
    data[place : place + len(noise)] = noise
    try:
        assert load_image(bytes(data[:length]), "RGB").dtype == np.uint8
    except ImageError as error:
        assert str(error).startswith("the image: ")


@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        *((np.int32, 0, white) for white in (255, 4095, 65535, 2**31 - 1)),
        *((np.uint16, 0, white) for white in (255, 4095, 65535)),
        *((np.float32, 0, white) for white in (1e-4, 1, 3.5, 255, 65535)),
        (">u2", 0, 65535),
        (np.int32, -1000, 3000),
        (np.float32, -1, 1),
    ],
)
def test_deep_grey_keeps_its_levels(kind, black, white):
    image = Image.fromarray((black + GREY / 255 * (white - black)).astype(kind))
    for source in (image, encoded(image, "TIFF")):
        assert np.abs(load_image(source, "L") - GREY.astype(int)).max() <= 1


@pytest.mark.parametrize(("kind", "white"), [(np.int32, 255), (np.uint16, 65535), (np.float32, 1)])
def test_a_dim_crop_keeps_the_levels_that_it_had_in_the_whole(kind, white):
    crop = GREY[2:6]
    assert np.array_equal(load_image(Image.fromarray((crop * float(white) / 255).astype(kind)), "L"), crop)


@given(arrays(np.float32, (3, 4)))
def test_any_floats_keep_their_order(levels):
    grey, known = load_image(Image.fromarray(levels), "L"), ~np.isnan(levels)
    assert (np.diff(grey[known][np.argsort(levels[known])].astype(int)) >= 0).all()
    assert not grey[~known].any()


def test_a_16_bit_pngs_transparent_level():
    picture = decode_image(encoded(Image.fromarray(GREY.astype(np.uint16) * 257), transparency=257))
    assert np.array_equal(picture.opacity, np.where(GREY == 1, 0, 255))


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
P3_PRIMARIES = {  # adapted to D50
    b"rXYZ": (0.51512, 0.24120, -0.00105),
    b"gXYZ": (0.29198, 0.69225, 0.04189),
    b"bXYZ": (0.15710, 0.06657, 0.78407),
}


def display_p3():
    """It is sRGB with other primaries."""
    profile = bytearray(SRGB)
    for tag, primary in P3_PRIMARIES.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(65536 * value) for value in primary))
    return bytes(profile)


RED, RED_IN_P3 = (255, 0, 0), (234, 51, 35)
BUTTON = (60, 100, 260, 160)


def screen_with_button(color):
    image = Image.new("RGB", (400, 300), "white")
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((66, 106, 254, 154), 10, color)
    draw.text((160, 130), "Delete all", "white", ImageFont.load_default(26), "mm")
    return image


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_display_p3_becomes_srgb(mode):
    image = Image.new("RGB", (8, 8), RED_IN_P3).quantize().convert(mode)
    picture = decode_image(encoded(image, icc_profile=display_p3()))
    assert np.allclose(picture.pixels("RGB"), RED, atol=3)
    assert (picture.unconverted.pixels("RGB") == RED_IN_P3).all()


def test_a_profile_leaves_transparency_alone():
    rgba = np.dstack([np.full((16, 16, 3), RED_IN_P3, np.uint8), GREY])
    assert np.array_equal(decode_image(encoded(Image.fromarray(rgba), icc_profile=display_p3())).opacity, GREY)


@pytest.mark.parametrize(("mode", "profile"), [("RGB", SRGB), ("RGB", b"damaged"), ("L", display_p3())], ids="abc")
def test_srgb_and_unusable_profiles_change_nothing(mode, profile):
    picture = decode_image(encoded(PHOTO.convert(mode), icc_profile=profile))
    assert picture.unconverted is None and np.array_equal(picture.pixels(mode), PHOTO.convert(mode))


def test_strict_colors_sees_through_display_p3():
    template = screen_with_button(RED).crop(BUTTON)
    same, other = (encoded(screen_with_button(c), icc_profile=display_p3()) for c in (RED_IN_P3, (60, 90, 220)))
    assert np.allclose(d2faster.locate(template, same, strict_colors=True).center, (160, 130), atol=1)
    assert d2faster.locate(template, other, strict_colors=True) is None


def test_a_crop_or_a_screen_that_lost_its_profile_is_found():
    screen = screen_with_button(RED_IN_P3)
    crop = screen.crop(BUTTON)
    for pair in (crop, encoded(screen, icc_profile=display_p3())), (encoded(crop, icc_profile=display_p3()), screen):
        assert np.allclose(d2faster.locate(*pair).center, (160, 130), atol=1)
