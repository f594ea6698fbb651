"""Turns off the usage reports of the libraries that d2faster installs, unless the user has set their switches."""

import os
import sys

ONNX_RUNTIME = "ORT_DISABLE_TELEMETRY"
HUGGING_FACE = "HF_HUB_DISABLE_TELEMETRY"
SELENIUM_MANAGER = "SE_AVOID_STATS"
OFF = {ONNX_RUNTIME: "1", HUGGING_FACE: "1", SELENIUM_MANAGER: "true"}


def opt_out() -> None:
    """Must come first: merely importing ONNX Runtime stores an identifier, and other libraries import it too."""
    for switch, off in OFF.items():
        os.environ[switch] = os.environ.get(switch) or off
    if is_off(HUGGING_FACE) and (settings := sys.modules.get("huggingface_hub.constants")):
        setattr(settings, HUGGING_FACE, True)  # it read the switch when it was imported


def is_off(switch: str) -> bool:
    return os.environ.get(switch, OFF[switch]).lower() in ("1", "true", "yes", "on")
