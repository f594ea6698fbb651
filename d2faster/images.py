"""Reading and writing images."""

import hashlib
import io
import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from d2faster.colors import to_8_bit, to_srgb
from d2faster.errors import ImageError, MissingExtraError
from d2faster.files import write_atomically
from d2faster.geometry import Array, Box, bounds
from d2faster.image_formats import WRITTEN_FORMATS, ImageFile, is_named_as_image, open_image, why_skipped

Mode = Literal["L", "RGB"]

MAX_PIXELS = 80_000_000  # an 8K screen has 33 million, a 1440x20000 scrolling capture 29 million

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DecodedImage:
    """An opaque sRGB image. Converting all of it can cost more than a look-up, so parts are converted on demand."""

    data: Image.Image | Array
    opacity: Array | None = None  # what its alpha channel was, if that varied
    # Its numbers as stored, if a colour profile changed them. A copy made by a tool that drops profiles has these.
    unconverted: "DecodedImage | None" = None

    @property
    def bounds(self) -> Box:
        return bounds(self.data) if isinstance(self.data, np.ndarray) else Box(0, 0, *self.data.size)

    @property
    def is_grey(self) -> bool:
        return self.data.ndim == 2 if isinstance(self.data, np.ndarray) else self.data.mode == "L"

    def pixels(self, mode: Mode, box: Box | None = None) -> Array:
        """8-bit pixels, grey (H x W) or RGB (H x W x 3). They may be the caller's own array, so never write to them."""
        box = box or self.bounds
        if isinstance(self.data, np.ndarray):
            part = box.crop(self.data)
            return to_grey(part) if mode == "L" else to_rgb(part)
        image = self.data if box == self.bounds else self.data.crop((box.x, box.y, box.right, box.bottom))
        return np.asarray(image if image.mode == mode else image.convert(mode))

    def sample(self, box: Box, side: int) -> Array:
        """About side x side RGB pixels, evenly spread over a box."""
        if isinstance(self.data, np.ndarray):
            return to_rgb(cv2.resize(box.crop(self.data), (side, side), interpolation=cv2.INTER_NEAREST))
        edges = box.x, box.y, box.right, box.bottom
        return np.asarray(self.data.resize((side, side), Image.Resampling.NEAREST, edges).convert("RGB"))


ImageSource = ImageFile | Image.Image | Array | DecodedImage


def load_image(source: ImageSource, mode: Mode, role: str = "image", upright: bool = True) -> Array:
    return decode_image(source, role, upright).pixels(mode)


def decode_image(source: ImageSource, role: str = "image", upright: bool = True) -> DecodedImage:
    """`role` names a source that has no path. Without `upright`, EXIF orientation is ignored, as COLMAP ignores it."""
    name = name_of(source, role)
    if isinstance(source, DecodedImage):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source, name)
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise ImageError(f"{name}: expected a path, bytes, a PIL image or an array, not {type(source).__name__}")
    try:
        if isinstance(source, Image.Image):
            return _from_pillow(source, name, upright)
        with open_image(source) as image:
            return _from_pillow(image, name, upright)
    except ImageError:
        raise
    except MissingExtraError as error:  # one such file in a folder must not cost the others
        raise ImageError(f"{name}: {error}") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not an image in a supported format, such as PNG or JPEG") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageError(f"{name}: larger than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # Pillow's decoders share no narrower base
        cause = getattr(error, "strerror", None) or f"cannot be decoded ({error})"
        raise ImageError(f"{name}: {cause}") from error


def file_digest(path: Path) -> bytes:
    """Tells whether an image file has changed."""
    try:
        return hashlib.sha256(path.read_bytes()).digest()
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from error


def name_of(source: ImageSource, role: str) -> str:
    """What to call an image in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "filename", "") or f"the {role}")


def save_image(path: Path, pixels: Array) -> None:
    write_atomically(path, encode_image(pixels, image_format(path)))


def image_format(path: Path) -> str:
    """The one that the file's extension names."""
    if (found := Image.registered_extensions().get(path.suffix.lower())) not in WRITTEN_FORMATS:
        raise ImageError(f"{path}: name the picture with an image extension, such as .png")
    return found


def encode_image(pixels: Array, file_format: str) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), file_format)
    return buffer.getvalue()


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and below it, in a fixed order. Hidden files are left out, and other pictures logged."""

    def skip(path: object, reason: object) -> None:
        logger.warning("%s: skipped, because %s", path, reason)

    def skip_folder(error: OSError) -> None:
        skip(error.filename, f"it cannot be listed ({error.strerror})")

    found = []
    for parent, folders, files in os.walk(folder, onerror=skip_folder):
        hidden = any(part.startswith(".") for part in Path(parent).relative_to(folder).parts)
        for path in sorted(Path(parent, name) for name in (*folders, *files) if not name.startswith(".")):
            if path.is_dir():
                if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                    skip(path, "it is a link to another folder; give it by name")
            elif is_named_as_image(path):
                found.append(path)
            elif not hidden and (reason := why_skipped(path)):
                skip(path, reason)
    return sorted(found)


def to_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def to_rgb(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def _check_size(width: int, height: int, name: str) -> None:
    if not width * height:
        raise ImageError(f"{name}: is empty ({width}x{height} pixels)")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{name}: {width}x{height} is larger than the limit of {MAX_PIXELS:,} pixels")


def _from_pillow(image: Image.Image, name: str, upright: bool = True) -> DecodedImage:
    _check_size(*image.size, name)
    image.load()
    if upright and image.getexif().get(0x0112, 1) != 1:  # asked first, as turning copies even an upright image
        image = ImageOps.exif_transpose(image)
    stored = _in_plain_mode(image)
    if (converted := to_srgb(stored, image.info.get("icc_profile"))) is None:
        return _opaque(stored)
    return replace(_opaque(converted), unconverted=_opaque(stored))


def _in_plain_mode(image: Image.Image) -> Image.Image:
    """L, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):  # Pillow's conversion would clip these, not scale them
        levels = np.asarray(image)
        grey = Image.fromarray(to_8_bit(levels))
        if "transparency" not in image.info:
            return grey
        image = Image.merge("LA", [grey, Image.fromarray(levels != image.info["transparency"]).convert("L")])
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _opaque(image: Image.Image) -> DecodedImage:
    if image.mode == "RGBA":
        return _flatten(image)
    return DecodedImage(image.convert("RGB") if image.mode == "CMYK" else image)


def _flatten(image: Image.Image) -> DecodedImage:
    """Lay an image on white, or on black if it is light itself, so that its outline stays visible."""
    alpha = image.getchannel("A")
    opacity = np.asarray(alpha)
    if opacity.min() == opacity.max():  # some capture tools leave the whole channel at zero
        return DecodedImage(image)
    light = cv2.mean(np.asarray(image.convert("L")), cv2.compare(opacity, opacity.max() / 2, cv2.CMP_GT))[0] > 170
    backdrop = Image.new("RGB", image.size, "black" if light else "white")
    backdrop.paste(image, mask=alpha)
    return DecodedImage(backdrop, opacity)


def _from_array(array: Array, name: str) -> DecodedImage:
    if not array.size:
        raise ImageError(f"{name}: is an empty array of shape {array.shape}")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in (3, 4)):
        raise ImageError(f"{name}: expected an array of shape HxW, HxWx3 or HxWx4, not {array.shape}")
    _check_size(array.shape[1], array.shape[0], name)
    if array.dtype == np.uint16:
        array = to_8_bit(array)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise ImageError(f"{name}: expected uint8, uint16 or floats from 0 to 1; convert this {array.dtype} array")
    return _flatten(Image.fromarray(array)) if array.shape[2:] == (4,) else DecodedImage(np.ascontiguousarray(array))
