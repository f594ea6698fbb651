"""An index's query time and memory, as it is and at ten times its size. Linux only."""

import argparse
import multiprocessing
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

from tqdm import tqdm

from benchmarks.memory import megabytes
from d2faster import ImageIndex
from d2faster.evaluation.retrieval import EDITS, edited_copy
from d2faster.geometry import Array, Box
from d2faster.images import image_files, load_image, save_image
from d2faster.resampling import resize

QUERIES = 90


def add_distractors(index: ImageIndex, originals: list[Path], folder: Path) -> None:
    """Mirrored, stretched parts of the originals have their kind of features, and are no copies to SIFT."""
    rng = Random(0)
    for number, path in enumerate(tqdm(originals, "Making distractors", disable=None)):
        pixels = load_image(path, "RGB")[:, ::-1]
        height, width = pixels.shape[:2]
        for copy in range(9):
            x, y = rng.randrange(width // 4), rng.randrange(height // 4)
            part = Box(x, y, 3 * width // 4, 3 * height // 4).crop(pixels)
            stretch = 2 ** rng.uniform(-0.4, 0.4)
            size = round(part.shape[1] * stretch), round(len(part) / stretch)
            save_image(folder / f"{number}-{copy}.jpg", resize(part, size))
    index.add(folder, progress=True)


def measure(path: Path, queries: list[tuple[str, Array]]) -> str:
    with ImageIndex(path) as index:
        index.describe(queries[0][1])
        before, times, right = megabytes(), [], 0
        for name, pixels in queries:
            start = time.perf_counter()
            results = index.query(pixels, top=1)
            times.append(time.perf_counter() - start)
            right += bool(results) and results[0].path.name == name
        info, used = index.info(), megabytes() - before
    return (
        f"{info['images']} images, {info['features']} features: {1000 * statistics.median(times):.1f} ms a query, "
        f"{right} of {len(queries)} right, {used * 2**20 / info['features']:.1f} bytes of memory a feature"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutouts", type=Path, help="the output of benchmarks.cutouts")
    parser.add_argument("index", type=Path, help="of its originals; it is left as it is")
    options, chance = parser.parse_args(), Random(0)
    files, backgrounds = (image_files(options.cutouts / name) for name in ("originals", "backgrounds"))
    asked = [
        (file.name, edited_copy(chance, file, chance.choice(EDITS), chance.choice(backgrounds)))
        for file in chance.sample(files, QUERIES)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        with ImageIndex(shutil.copy(options.index, Path(scratch, "index"))) as large:
            add_distractors(large, files, Path(scratch, "distractors"))
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:  # each starts with an empty heap
            for one in (options.index, large.path):
                print(pool.apply(measure, (one, asked)))
