"""Write cases for `d2faster evaluate locate` whose templates are no widgets: sprites, pieces and careless crops."""

import argparse
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.kenney import downloaded_art
from d2faster.cases import Case
from d2faster.evaluation.locating import CASES_FILE
from d2faster.geometry import Array, Box, transform_points
from d2faster.images import image_files, load_image, save_image
from d2faster.resampling import rescale, resize
from d2faster.synthetic.art import Art
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.fragments import unique_boxes
from d2faster.synthetic.sprites import turned_hue

WIDTH, HEIGHT = 1280, 720
SPRITE_FOLDERS = ("enemies", "items", "space_shooter", "topdown_tanks", "alien")
RATIOS = (0.8, 1, 1.33, 1.5, 2)
MIN_CHROMA = 70  # of a sprite whose hue tells it from its twins
SCREENS = 30  # in each group


class Material(NamedTuple):
    families: list[list[Array]]  # of RGBA sprites. Those of one family may be the same thing to a person.
    photos: list[Array]
    screenshots: list[Path]


def read_families(art: Path) -> list[list[Array]]:
    families: dict[str, list[Array]] = {}
    for path in sorted(path for folder in SPRITE_FOLDERS for path in (art / folder).glob("*.png")):
        if not path.name.startswith(("tile", "tracks")):
            families.setdefault(path.name[:3], []).append(np.asarray(Art([path], []).draw(0)))
    return list(families.values())


def is_vivid(sprite: Array) -> bool:
    return bool(np.median(np.ptp(sprite[sprite[..., 3] > 127, :3], axis=1)) > MIN_CHROMA)


def scenery(rng: Random, photo: Array) -> Array:
    width = round(rng.uniform(0.5, 1) * min(photo.shape[1], len(photo) * WIDTH / HEIGHT))
    center = rng.randrange(photo.shape[1]), rng.randrange(len(photo))
    return resize(Box.window(center, (width, width * HEIGHT // WIDTH), photo).crop(photo), (WIDTH, HEIGHT)).copy()


def paste(screen: Array, sprite: Array, box: Box) -> Box:
    shown = resize(sprite, box[2:])
    opacity = shown[..., 3:] / 255
    box.crop(screen)[:] = opacity * shown[..., :3] + (1 - opacity) * box.crop(screen)
    return box


def captured(rng: Random, ground: Array, sprite: Array, box: Box, margin: int) -> Array:
    """Its crop from a screen of another size."""
    ratio = rng.choice(RATIOS)
    screen = rescale(ground, ratio)[0].copy()
    return paste(screen, sprite, box.scaled(ratio)).padded(round(margin * ratio)).crop(screen)


def sprites(rng: Random, material: Material) -> Iterator[Case]:
    """Each was cropped over other scenery, and has a twin in another hue. The first is absent."""
    screen, wanted = scenery(rng, rng.choice(material.photos)), []
    spots = rng.sample([(x, y) for x in range(30, WIDTH - 130, 150) for y in range(30, HEIGHT - 120, 140)], 18)
    for number, sprite in enumerate(map(rng.choice, rng.sample(material.families, 9))):
        size = rescale(sprite, rng.uniform(32, 110) / max(sprite.shape[:2]))[0].shape[1::-1]
        own, twin = (Box(*spots.pop(), *size) for _ in range(2))
        if is_vivid(sprite):
            paste(screen, turned_hue(sprite, rng.uniform(90, 270), rng), twin)
        margin = rng.randint(1, 4)
        template = captured(rng, scenery(rng, rng.choice(material.photos)), sprite, own, margin)
        wanted.append((template, [paste(screen, sprite, own).padded(margin)] if number else []))
    return (Case(template, screen, expected) for template, expected in wanted[:6])


def pieces(rng: Random, material: Material) -> Iterator[Case]:
    """On a board full of one shape: a common hue, a rare one, and one that is absent."""
    base = rng.choice([one for family in material.families for one in family if is_vivid(one)])
    hues, seed = range(0, 360, 72), rng.random()
    kinds, ground = [turned_hue(base, hue, Random(seed)) for hue in hues], scenery(rng, rng.choice(material.photos))
    cell, gap, screen = rng.randint(30, 56), rng.choice([0, 2, 6]), ground.copy()
    boxes = [Box(60 + x * (cell + gap), 50 + y * (cell + gap), cell, cell) for x in range(11) for y in range(9)]
    shown = rng.sample([3, *rng.choices(range(3), k=len(boxes) - 1)], len(boxes))
    for box, kind in zip(boxes, shown, strict=True):
        paste(screen, kinds[kind], box)
    for wanted in (0, 3, 4):
        expected = [box for box, kind in zip(boxes, shown, strict=True) if kind == wanted]
        yield Case(captured(rng, ground, kinds[wanted], rng.choice(boxes), 0), screen, expected)


def cuts(rng: Random, material: Material) -> Iterator[Case]:
    """Anywhere in a screenshot, through letters too."""
    source = load_image(rng.choice(material.screenshots), "RGB")
    return _parts(rng, rescale(source, min(1, 1400 / max(source.shape)))[0])


def photos(rng: Random, material: Material) -> Iterator[Case]:
    """Parts of a photo, and parts of another, which are absent."""
    own, other = (scenery(rng, photo) for photo in rng.sample(material.photos, 2))
    yield from _parts(rng, own)
    yield from (Case(box.crop(other), own, []) for box in islice(unique_boxes(rng, other), 3))


def _parts(rng: Random, source: Array) -> Iterator[Case]:
    screen, to_screen = rescale(source, rng.choice([1, 1, rng.uniform(0.8, 1.5)]))
    screen = Capture(jpeg_quality=rng.randint(60, 92)).apply(screen)
    for box in islice(unique_boxes(rng, source), 5):
        yield Case(box.crop(source), screen, [Box.around(transform_points(to_screen, box.corners))])


def write_cases(material: Material, out: Path, seed: int) -> None:
    lines = []
    for group in (sprites, pieces, cuts, photos):
        for number in range(SCREENS):
            name = f"{group.__name__}-{number}"
            for index, case in enumerate(group(Random(f"{seed} {name}"), material)):
                files = {"template": f"{name}-{index}.png", "screen": f"{name}.png"}
                save_image(out / files["template"], case.template)
                if not index:  # they share it
                    save_image(out / files["screen"], case.screen)
                lines.append({"id": f"{name}-{index}", "group": group.__name__, **files, "expect": case.expected})
    (out / CASES_FILE).write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--photos", type=Path, required=True, help="a folder that no weights learned from")
    parser.add_argument("--screenshots", type=Path, default=Path("data/apps/unseen/images"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pictures = [load_image(path, "RGB") for path in image_files(options.photos)]
    with downloaded_art() as art:
        families = read_families(art)
    screenshots = sorted(options.screenshots.glob("*source.png"))
    write_cases(Material(families, pictures, screenshots), options.out, options.seed)


if __name__ == "__main__":
    main()
