"""Adds OpenCV to the dependencies, as whichever of its wheels the environment already has.

All of them write the same `cv2` folder, so pip would lay a fixed choice over the user's, and no marker can ask what
is installed. RapidOCR names one of them too, so the `text` extra follows that choice. Run as a script, this file
prints the OpenCV requirements for its interpreter.
"""

import subprocess
import sys
from importlib import metadata, util
from typing import Any

OLDEST = "4.6.0.66"
FIRST_FOR_NUMPY_2 = "4.10.0.84"
WHEELS = ("opencv-python", "opencv-contrib-python", "opencv-python-headless", "opencv-contrib-python-headless")
DEFAULT = [
    f"opencv-python-headless>={OLDEST}; sys_platform == 'linux'",  # the other needs libGL, which servers lack
    f"opencv-python>={OLDEST}; sys_platform != 'linux'",
]
# These hold the same models. With any other OpenCV, users install RapidOCR without its dependencies.
RAPIDOCR_FOR = {"opencv-python": "rapidocr>=3.9,<3.10", "opencv-python-headless": "rapidocr>=3.10,<3.11"}


def get_metadata_hook() -> type:
    from hatchling.metadata.plugin.interface import MetadataHookInterface

    class Dependencies(MetadataHookInterface):
        def update(self, metadata: dict[str, Any]) -> None:
            # pip builds with the environment's interpreter, and hides its packages by variables that -E ignores.
            answer = subprocess.run([sys.executable, "-E", __file__], capture_output=True, text=True, check=False)
            if answer.returncode:
                raise RuntimeError(answer.stderr)
            opencv = answer.stdout.splitlines()
            metadata["dependencies"] = [*self.config["dependencies"], *opencv]
            metadata["optional-dependencies"] = {**self.config["optional-dependencies"], "text": rapidocr_for(opencv)}

    return Dependencies


def opencv_requirements() -> list[str]:
    if util.find_spec("cv2") is None:
        return DEFAULT
    # A cv2 from a system package or built from source has no wheel, and needs none.
    installed = {name: found.version for name in WHEELS for found in metadata.distributions(name=name)}
    requirements = [f"{name}>={OLDEST}" for name in installed]
    for name, version in installed.items():
        if _release(version) < _release(OLDEST):
            sys.exit(f'd2faster needs OpenCV 4.6, and {name} is {version}. First run: pip install "{name}=={OLDEST}"')
    if any(_release(version) < _release(FIRST_FOR_NUMPY_2) for version in installed.values()):
        requirements.append("numpy<2")  # they do not say so, and an extra could bring NumPy 2
    return requirements


def rapidocr_for(opencv: list[str]) -> list[str]:
    """The requirements that bring no second OpenCV, each under the marker of the wheel that it suits."""
    wheels = (line.partition(f">={OLDEST}") for line in opencv)
    by_marker = {marker: RAPIDOCR_FOR[name] for name, _, marker in wheels if name in RAPIDOCR_FOR}
    return [release + marker for marker, release in by_marker.items()]


def _release(version: str) -> list[int]:
    return [int(part) for part in version.partition("+")[0].split(".") if part.isdigit()]


if __name__ == "__main__":
    for requirement in opencv_requirements():
        print(requirement)
