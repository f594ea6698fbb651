from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps
from screens import button, icon, label, page_of, painting, row, shoot
from test_index import save

from d2faster import ImageIndex
from d2faster.cli import main
from d2faster.geometry import scaling
from d2faster.retrieval.same_picture import difference
from d2faster.synthetic.capture import Capture

TABS = "World", "Alarms", "Stopwatch", "Timer"


@pytest.fixture
def groups(tmp_path):
    """Saves named images, and gives the names in each group."""

    def group(images, **options):
        with ImageIndex(tmp_path / "index") as index:
            index.add([save(tmp_path / name, np.asarray(image)) for name, image in images.items()])
            return sorted(sorted(path.stem for path in paths) for paths in index.duplicates(**options))

    return group


def clock(*content, **options):
    tabs = [label(name, 76, 16 + 84 * n, 13) + icon(n, 30 + 84 * n, 100, 18) for n, name in enumerate(TABS)]
    bars = label("Clocks and watches of the world", 34, size=19), *tabs, row("Settings, help and feedback", 612)
    return shoot(page_of(*bars, *content), **{"density": 1.5, **options}).pixels


def balance(amount, **options):
    return clock(row("Savings", 200, "1,250"), row("Current", 260, amount), button("Transfer", 330), **options)


def gradient(seed, size=(240, 135)):
    colors = np.random.default_rng(seed).integers(0, 255, (2, 3, 3), np.uint8)
    return cv2.resize(colors, size, interpolation=cv2.INTER_CUBIC)


def text_page(seed):
    rng, words = Random(seed), ["the", "sum", "of", "each", "angle", "in", "a", "circle", "is", "between", "numbers"]
    lines = (label(" ".join(rng.choices(words, k=22)), y, size=9) for y in range(20, 620, 14))
    return Image.fromarray(shoot(page_of(*lines), 1.25, 480).pixels)


def turned_hue(image):
    hue, *rest = image.convert("HSV").split()
    return Image.merge("HSV", [hue.point(lambda level: (level + 85) % 256), *rest]).convert("RGB")


EDITS = {
    "halved": lambda image: ImageOps.scale(image, 0.5),
    "stretched": lambda image: image.resize((image.width, image.height * 4 // 3)),
    "cropped": lambda image: image.crop((30, 20, image.width - 20, image.height)),
    "turned": lambda image: image.rotate(20, Image.Resampling.BICUBIC, expand=True),
    "turned in its frame": lambda image: image.rotate(8, Image.Resampling.BICUBIC),
    "grey": ImageOps.grayscale,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "hue": turned_hue,
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_picture_is_a_copy(groups, edit):
    original = Image.fromarray(cv2.GaussianBlur(painting(1, 180, 240), (0, 0), 0.8))
    images = {"a.png": original, "b.png": EDITS[edit](original), "mirror.png": ImageOps.mirror(original)}
    assert groups(images) == [["a", "b"]]


def test_another_view_is_only_similar(groups):
    near, far = painting(1, 180, 260), painting(2, 180, 260)
    views = {"a.png": far[:, :240].copy(), "b.png": far[:, 2:242].copy()}
    for view, shift in zip(views.values(), (0, 3), strict=True):  # a nearer thing moves further
        view[60:120, 90 - 2 * shift : 150 - 2 * shift] = near[60:120, 90:150]
    assert (groups(views), groups(views, similar=True)) == ([], [["a", "b"]])


def test_screens_with_another_number_are_apart_each_with_its_own_copy(groups):
    images = {}
    for amount in ("380", "880", "330"):
        images[f"{amount}.png"] = screen = Image.fromarray(balance(amount))
        images[f"{amount} small.jpg"] = ImageOps.scale(screen, 0.7)
    assert groups(images) == [[amount, f"{amount} small"] for amount in ("330", "380", "880")]
    assert len(groups(images, similar=True)) == 1


@pytest.mark.parametrize("factor", [1, 2])
def test_a_crop_that_fits_two_screens_does_not_join_them(groups, factor):
    crop = ImageOps.scale(Image.fromarray(balance("380")[:350]), factor)
    (group,) = groups({"a.png": balance("380"), "b.png": balance("999"), "crop.png": crop})
    assert group in (["a", "crop"], ["b", "crop"])


def test_overlapping_parts_and_icons_are_no_copies(groups):
    whole, other = painting(3, 150, 300), painting(4, 240, 320)
    images = {"left.png": whole[:, :220], "right.png": whole[:, 80:], "c.png": other, "icon.png": other[50:140, 50:150]}
    assert groups(images) == []


def test_a_light_in_another_colour_is_no_recolouring(groups):
    colors = {"red.png": (220, 60, 40), "green.png": (20, 170, 30)}  # as bright as each other
    screens = {name: cv2.circle(balance("380").copy(), (270, 640), 9, color, -1) for name, color in colors.items()}
    assert groups(screens) == []


def test_a_faint_digit_counts_between_lossless_screens(groups):
    hints = {f"{digit}.png": np.full((300, 400, 3), 255, np.uint8) for digit in "38"}
    for name, screen in hints.items():
        screen[:100] = painting(0, 100, 400)
        cv2.putText(screen, name[0], (90, 200), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (205, 205, 205), 1, cv2.LINE_AA)
    assert groups(hints) == []


def test_text_pages_are_told_apart_at_any_size(groups):
    images = {}
    for seed, factor in enumerate((0.75, 0.6, 0.4)):
        images[f"{seed}.png"] = page = text_page(seed)
        images[f"{seed} small.jpg"] = ImageOps.scale(page, factor)
    assert groups(images) == [[f"{seed}", f"{seed} small"] for seed in range(3)]


def test_gradients_are_told_apart_without_keypoints(groups):
    images = {f"{seed}.jpg": gradient(seed) for seed in range(4)}
    copies = {"0 small.jpg": gradient(0, (160, 90)), "1 turned.jpg": np.rot90(gradient(1))}
    assert groups(images | copies) == [["0", "0 small"], ["1", "1 turned"]]


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (5, 4), (2400, 60)])
def test_any_shape_has_copies(groups, shape):
    pixels = painting(0, 2400, 60)[: shape[0], : shape[1]] if shape[1] <= 60 else gradient(0, shape[::-1])
    assert groups({"a.png": pixels, "b.bmp": pixels, "other.png": painting(1, 90, 90)}) == [["a", "b"]]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.floats(0.6, 1), st.integers(75, 95), st.integers(20, 130), st.integers(20, 90))
def test_a_copy_passes_and_with_a_small_mark_fails(seed, factor, quality, x, y):
    original = cv2.GaussianBlur(painting(seed, 120, 160), (0, 0), 1)
    marked = original.copy()
    marked[y : y + 6, x : x + 6] = 255 * (original[y : y + 6, x : x + 6].mean() < 128)
    size = round(160 * factor), round(120 * factor)
    errors = [
        difference(Capture(jpeg_quality=quality).apply(small), original, scaling(size[0] / 160, size[1] / 120))
        for small in (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in (original, marked))
    ]
    assert np.isfinite(errors).tolist() == [True, False]


def test_the_command_lists_similar_screens_only_if_asked(tmp_path, capsys):
    files, index = [str(save(tmp_path / f"{n}.png", balance(n))) for n in ("10", "70")], str(tmp_path / "index")
    main(["index", "add", index, *files])
    capsys.readouterr()
    assert main(["index", "duplicates", index]) == main(["index", "duplicates", index, "--similar"]) == 0
    assert capsys.readouterr().out.splitlines() == ["0 groups", *files, "", "1 groups"]


def test_shared_bars_verify_no_screen(tmp_path):
    alarm, timer = [icon(9, 180, 300, 60), button("Add", 380)], [label("00 : 15", 290, 110, 40), icon(20, 180, 440, 40)]
    with ImageIndex(tmp_path / "index") as index:
        index.add(stored := save(tmp_path / "alarm.png", clock(*alarm)))
        assert index.query(clock(*alarm, density=2, width=411, dark=True))[0].path == stored
        others = clock(*timer), clock(*timer, density=2, width=411), clock()
        assert [index.query(other) for other in others] == [[]] * 3
