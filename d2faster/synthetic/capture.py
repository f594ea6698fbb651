"""What happens to a screen on its way into a file: scaling, blur, JPEG and cameras."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.resampling import rescale
from d2faster.synthetic.chance import array_rng


@dataclass(frozen=True)
class Capture:
    """Losses that leave every pixel in its place."""

    blur: float = 0  # standard deviation, in pixels
    resolution: float = 1  # below 1, the image was once this much smaller
    noise: float = 0  # standard deviation, in grey levels
    jpeg_quality: int | None = None
    seed: int = 0

    @classmethod
    def random(cls, rng: Random, density: float) -> "Capture":
        """Clean two times in three, and never so bad that text at this density becomes illegible."""
        if rng.random() < 0.66:
            return cls()
        return cls(
            blur=rng.choice([0, 0, rng.uniform(0.3, 0.55) * density]),
            resolution=rng.choice([1, rng.uniform(min(1, 1 / density), 1)]),
            noise=rng.choice([0, 0, 0, rng.uniform(1, 5)]),
            jpeg_quality=rng.randint(30, 90) if rng.random() < 0.8 else None,
            seed=rng.getrandbits(32),
        )

    def apply(self, image: Array) -> Array:
        size = image.shape[1], image.shape[0]
        if self.blur:
            image = cv2.GaussianBlur(image, (0, 0), self.blur)
        image = rescale(image, self.resolution)[0]
        if self.noise:
            grain = np.random.default_rng(self.seed).standard_normal(image.shape, np.float32) * self.noise
            image = cv2.add(image, grain, dtype=cv2.CV_8U)
        if self.jpeg_quality:
            data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            image = np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def photograph(rng: Random, screen: Array, turn: float, tilt: float) -> tuple[Array, Array]:
    """A camera's view of an RGB screen, turned and tilted by these degrees, and the homography to it."""
    height, width = screen.shape[:2]
    distance, angle, axis = 1.5 * max(width, height), np.radians(tilt), rotation(rng.uniform(0, 360))
    leaning = np.array([[1, 0, 0], [0, np.cos(angle), 0], [0, np.sin(angle) / distance, 1]])
    matrix = rotation(turn) @ axis @ leaning @ axis.T @ translation(-width / 2, -height / 2)
    frame = Box.around(transform_points(matrix, bounds(screen).corners)).padded(width // 20)
    matrix = translation(-frame.x, -frame.y) @ matrix
    desk = [rng.randint(20, 140)] * 3
    photo = cv2.warpPerspective(screen, matrix, frame[2:], borderValue=desk)
    light = cv2.resize(array_rng(rng).uniform(0.65, 1, (3, 3)).astype(np.float32), frame[2:])
    photo = (photo * light[..., None]).astype(np.uint8)
    capture = Capture(rng.uniform(0.5, 1), 1, rng.uniform(1, 4), rng.randint(60, 90), rng.getrandbits(32))
    return capture.apply(photo), matrix
