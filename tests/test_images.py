import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from screens import assert_at

import d2faster
from d2faster.images import load_image, save_image


def encoded(image, image_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def sideways(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


FORMS = {
    "bytes": encoded,
    "pillow": lambda image: image,
    "rgba array": lambda image: np.asarray(image.convert("RGBA")),
    "grey array": lambda image: np.asarray(image.convert("L")),
    "float array": lambda image: np.asarray(image) / 255,
    "strided array": lambda image: np.asfortranarray(image),
    "palette": lambda image: encoded(image.quantize(256)),
    "16-bit": lambda image: encoded(Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)),
    "cmyk": lambda image: encoded(image.convert("CMYK"), "JPEG", quality=95),
    "exif": sideways,
    "webp": lambda image: encoded(image, "WEBP", lossless=True),
    "unset alpha": lambda image: np.dstack([np.asarray(image), np.zeros(image.size[::-1], np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_the_same_match(scene, form):
    template, screen = (FORMS[form](Image.fromarray(pixels)) for pixels in scene[:2])
    assert_at(d2faster.locate(template, screen), d2faster.locate(*scene[:2]).box, least_iou=0.95)


def test_a_korean_path_with_the_wrong_extension(scene, tmp_path):
    path = tmp_path / "버튼.JPG"
    path.write_bytes(encoded(Image.fromarray(scene[0])))
    assert np.array_equal(load_image(path, "RGB"), scene[0])


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_transparency_stays_visible(ink):
    rgba = np.full((20, 20, 4), ink, np.uint8)
    rgba[..., 3] = 0
    rgba[5:15, 5:15, 3] = 255
    grey = load_image(rgba, "L")
    assert (grey[10, 10], grey[0, 0]) == (ink, 255 - ink)


def png_that_claims(width, height):
    data = bytearray(encoded(Image.new("L", (8, 8))))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not an image"),
        (b"<html>404</html>", "not an image"),
        (encoded(NOISE)[:4000], "truncated"),
        (encoded(NOISE, "JPEG")[:1500], "truncated"),
        (png_that_claims(9000, 9000), "limit of 80,000,000"),
        (png_that_claims(10_000, 12_000), "limit of 80,000,000"),
        (png_that_claims(100_000, 100_000), "limit of 80,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
@pytest.mark.parametrize("role", [0, 1])
def test_a_bad_file_is_named_with_its_cause(scene, tmp_path, content, cause, role):
    path, images = tmp_path / "bad.png", list(scene[:2])
    if content is not None:
        path.write_bytes(content)
    images[role] = path
    with pytest.raises(d2faster.D2FasterError, match=rf"bad\.png.*{cause}"):
        d2faster.locate(*images)


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (np.zeros((0, 0, 3), np.uint8), "empty"),
        (Image.new("RGB", (0, 10)), "empty"),
        (np.full((40, 40, 3), (200, 30, 30), np.uint8), "one flat colour"),
        (np.zeros((3, 40, 40), np.uint8), "shape"),
        (np.full((40, 40), np.nan), "floats from 0 to 1"),
        (None, "not NoneType"),
    ],
)
def test_an_unusable_template_is_refused(scene, template, cause):
    with pytest.raises(d2faster.D2FasterError, match=f"the template.*{cause}"):
        d2faster.locate(template, scene[1])


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken.png").mkdir()
    for name in ("taken.png", "notes.txt"):
        with pytest.raises(d2faster.D2FasterError, match=name):
            save_image(tmp_path / name, np.asarray(NOISE))
    assert [path.name for path in tmp_path.iterdir()] == ["taken.png"]
