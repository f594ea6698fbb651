"""Which files are pictures, and opening them with Pillow."""

import io
import os
from functools import cache
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from d2faster.errors import needs_extra

# A file with one of these is meant as a picture, even if it is damaged. Pillow's rarer ones have other uses too,
# such as .pcd for point clouds.
COMMON_SUFFIXES = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".pjpeg", ".mpo", ".webp", ".avif", ".heic", ".heif", ".hif"),
    *(".bmp", ".gif", ".ico", ".tif", ".tiff", ".jp2", ".tga", ".qoi", ".psd", ".ppm", ".pgm", ".pbm", ".pnm"),
}
# Drawings, formats without a decoder, and camera raw files, in which Pillow sees only the thumbnail.
UNSUPPORTED_SUFFIXES = {
    *(".svg", ".svgz", ".eps", ".wmf", ".emf", ".jxl", ".jxr", ".exr", ".hdr", ".xcf", ".dcm"),
    *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"),
}
# Pillow identifies these, but decodes none itself. For EPS it would run the file as a program, in Ghostscript.
UNDECODED_FORMATS = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
UNMISTAKABLE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "AVIF")  # by their first bytes
WRITTEN_FORMATS = {*UNMISTAKABLE_FORMATS, "BMP", "ICO", "JPEG2000", "PPM", "QOI", "TGA"}
HEIF_SIGNATURES = {b"ftyp" + brand for brand in (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")}

ImageFile = str | os.PathLike[str] | bytes


def open_image(file: ImageFile) -> Image.Image:
    """Reads only the header. The contents decide the format, and the extension does not."""
    source = io.BytesIO(file) if isinstance(file, bytes) else file
    try:
        image = Image.open(source)
    except UnidentifiedImageError:
        if not _is_heif(file):
            raise
        _register_heif()
        image = Image.open(source)
    if image.format in UNDECODED_FORMATS:
        image.close()
        raise UnidentifiedImageError(image.format)
    return image


def is_named_as_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in COMMON_SUFFIXES:
        return True
    named = Image.registered_extensions().get(suffix)
    return named in Image.OPEN.keys() - UNDECODED_FORMATS and _opens_as(path, (named,))


def why_skipped(path: Path) -> str | None:
    """For a file that is not named as an image. None if it is no picture at all."""
    if path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        return "its format is not supported; convert it to PNG or JPEG"
    if _opens_as(path, UNMISTAKABLE_FORMATS):
        return "it has no image extension; rename it, or give it by name"
    return None


def _opens_as(path: Path, formats: tuple[str, ...]) -> bool:
    if not path.is_file():  # opening a pipe would wait for ever
        return False
    try:
        with Image.open(path, formats=formats):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # Pillow's plugins share no narrower base
        return False


def _is_heif(file: ImageFile) -> bool:
    with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as stream:
        return stream.read(12)[4:] in HEIF_SIGNATURES


@cache
def _register_heif() -> None:
    with needs_extra("heic", "Reading HEIC"):
        from pillow_heif import register_heif_opener
    register_heif_opener()
