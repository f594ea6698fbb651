"""Extracts many images to feature files, one at a time, going on where an earlier run stopped."""

from collections.abc import Iterator
from pathlib import Path

from d2faster.errors import D2FasterError, ImageError
from d2faster.features.feature_files import FORMATS, Stamp
from d2faster.features.keypoints import FeatureExtractor
from d2faster.images import file_digest, load_image


def extract_to_files(
    images: dict[str, Path], extractor: FeatureExtractor, file_format: str, out: Path | None, overwrite: bool = False
) -> Iterator[bool | ImageError]:
    """For each named image: True if it was extracted, False if it had been already, or why it cannot be."""
    files, settings = FORMATS[file_format](out), f"{file_format}-{extractor.fingerprint}"
    stamps = {name: files.stamp(name, image) for name, image in images.items()}
    foreign = [name for name, stamp in stamps.items() if stamp and stamp.settings != settings]
    if foreign and not overwrite:
        raise D2FasterError(
            f"{len(foreign)} images, such as {foreign[0]}, already have features from another model, format or "
            "settings; add --overwrite to replace them, or choose another --out"
        )
    for name, image in images.items():
        try:
            stamp = Stamp(settings, file_digest(image).hex()[:16])
            if needed := stamp != stamps[name]:
                # hloc and COLMAP read pixels as they are stored.
                features = extractor.extract(load_image(image, "RGB", upright=file_format != "hloc"))
                files.write(name, image, features, stamp)
            yield needed
        except ImageError as error:
            yield error
    files.finish()
