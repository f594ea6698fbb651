"""Extracting, matching, searching, detecting and restyling, on photos."""

import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.rows import Bench, in_peers_environment, row
from benchmarks.timing import median_seconds
from d2faster import FeatureExtractor, HogDetector, ImageIndex, Restyler, match
from d2faster.geometry import Array, rotation
from d2faster.hog.descriptor import block_map
from d2faster.hog.settings import HogSettings
from d2faster.hog.windows import Window
from d2faster.images import load_image, to_grey
from d2faster.models.header import MATCHING_KEYPOINTS, SHIPPED_MODELS
from d2faster.resampling import warp

SIZES = (640, 480), (1080, 1920)


def features(bench: Bench) -> None:
    sift = cv2.SIFT.create(MATCHING_KEYPOINTS)

    def sift_match(*images: Array) -> object:
        (first, own), (second, others) = (sift.detectAndCompute(to_grey(image), None) for image in images)
        pairs = cv2.BFMatcher(crossCheck=True).match(own, others)
        points = np.array([(first[pair.queryIdx].pt, second[pair.trainIdx].pt) for pair in pairs])
        return cv2.findHomography(points[:, 0], points[:, 1], cv2.USAC_MAGSAC, 4)

    for size in SIZES:
        images = (photo := bench.photo(size)), warp(photo, rotation(5), size)
        name, files = "{}x{}".format(*size), [bench.saved(f"{n}.jpg", image) for n, image in enumerate(images)]
        peer = {"SIFT": median_seconds(partial(sift.detectAndCompute, to_grey(photo), None))}
        for model in SHIPPED_MODELS:
            # A new folder for each run, since features that are already there are skipped.
            command = ["extract", files[0], "--model", model, "--out", partial(tempfile.mkdtemp, dir=bench.folder)]
            row(f"extract with {model}, {name}", partial(FeatureExtractor(model).extract, photo), command, peer)
        peer = {"SIFT": median_seconds(partial(sift_match, *images))}
        row(f"match, {name}", partial(match, *images), ["match", *files], peer)


def index(bench: Bench) -> None:
    numbers = count()

    def new_path() -> Path:
        return bench.folder / f"{next(numbers)}.index"

    def add(files: list[Path]) -> None:
        with ImageIndex(new_path()) as fresh:
            fresh.add(files)

    for size in SIZES:
        name = "{}x{}".format(*size)
        files = [bench.saved(f"{name}/{number}.jpg", bench.photo(size)) for number in range(20)]
        row(f"index add, 20 of {name}", partial(add, files), ["index", "add", new_path, *files])
        with ImageIndex(bench.folder / f"{name}.index") as library:
            library.add(files)
            query = partial(library.query, load_image(files[0], "RGB"))
            row(f"index query, {name}", query, ["index", "query", library.path, files[0]])


def hog(bench: Bench) -> None:
    from skimage.feature import hog as peer_hog

    for size in SIZES:
        name, photo = "{}x{}".format(*size), bench.photo(size)
        file, model = bench.saved("photo.png", photo), bench.folder / "detector.json"
        peers = in_peers_environment(["OpenCV 4"], file)
        window = Window(64, 128, HogSettings())
        HogDetector(window, np.full(window.shape, -1e-3, np.float32), 0).save(model)
        for title, path in (("a trained detector", bench.detector), ("every window promising", model)):
            if path:
                work = partial(HogDetector.load(path).detect, photo)
                row(f"hog detect, {title}, {name}", work, ["hog", "detect", path, file], peers)
        peers = {"scikit-image": median_seconds(partial(peer_hog, photo, 9, (8, 8), (2, 2), channel_axis=2))}
        row(f"HOG descriptor, {name}", partial(block_map, photo, HogSettings(texture=False)), (), peers)


def restyle(bench: Bench) -> None:
    restyler, style = Restyler("vgg16"), bench.photo(SIZES[0])
    for size in ((96, 512), SIZES[1]):
        files = bench.saved("content.png", content := bench.photo(size)), bench.saved("style.png", style)
        command = ["restyle", *files, "--vgg=vgg16", "--whole", "--out", bench.folder / "out.png"]
        row("restyle, {}x{}".format(*size), partial(restyler.restyle, content, style, "whole"), command)
