"""Prints one peer's seconds on some image files. It runs in .peers, which has Airtest and OpenCV 4."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import cv2

from benchmarks import peers
from benchmarks.timing import afresh, median_seconds
from d2faster import Box
from d2faster.cases import Case
from d2faster.geometry import Array
from d2faster.hog.detector import STEP
from d2faster.images import load_image


def people(image: Array) -> Callable[[], object]:
    opencv4: Any = cv2
    detector = opencv4.HOGDescriptor()
    detector.setSVMDetector(detector.getDefaultPeopleDetector())
    return partial(detector.detectMultiScale, image, winStride=(8, 8), padding=(8, 8), scale=STEP)


def airtest(template: Array, screen: Array, source: Array) -> Callable[[], object]:
    x, y = cv2.minMaxLoc(cv2.matchTemplate(source, template, cv2.TM_SQDIFF))[2]
    locate = peers.airtest((source.shape[1], len(source)), Box(x, y, template.shape[1], len(template)))
    return partial(locate, Case(template, screen, []))


def pyscreeze(template: Array, screen: Array, _: Array) -> Callable[[], object]:
    return partial(peers.pyscreeze, Case(template, screen, []))


def adapted(peer: Callable[..., Callable[[], object]], adapter: str) -> Callable[..., Callable[[], object]]:
    """The peer's own call with our adapter installed, and nothing kept from the run before."""

    def prepare(*images: Array) -> Callable[[], object]:
        import_module(f"d2faster.automation.{adapter}").install()
        return afresh(peer(*images))

    return prepare


PEERS: dict[str, Callable[..., Callable[[], object]]] = {
    "Airtest": airtest,
    "PyScreeze": pyscreeze,
    "OpenCV 4": people,
    "Airtest adapter": adapted(airtest, "airtest"),
    "PyScreeze adapter": adapted(pyscreeze, "pyautogui"),
}

if __name__ == "__main__":
    print(median_seconds(PEERS[sys.argv[1]](*(load_image(path, "RGB") for path in sys.argv[2:]))))
