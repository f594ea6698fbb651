"""Captures GTK programs under Xvfb in several themes and fonts, with the truth from their accessibility trees."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from PIL import ImageGrab

from benchmarks.apps.cases import Capture, Widget
from d2faster.geometry import Box

PROGRAMS = {
    "training": ["gtk3-widget-factory", "galculator", "pluma", "xarchiver", "gtk3-demo --run=dialog", "abiword"],
    "unseen": ["geany", "gnumeric", "mate-calc", "lxappearance", "gtk3-icon-browser", "gtk3-demo-application"],
}
THEMES = ["Adwaita:dark", "Arc", "Arc-Dark", "Numix"]
FONTS = ["Roboto 11", "Open Sans 10", "Noto Sans 11", "Liberation Sans 11", "DejaVu Sans 10"]


def desktop_screens(split: str) -> Iterator[tuple[str, dict[str, Capture]]]:
    """Each screen's app, and its captures by what changed."""
    for command in PROGRAMS[split]:
        rng, name = Random(command), command.split()[0]
        looks = {
            "source": ("Adwaita", "Cantarell 11", 1),
            "device": ("Adwaita", "Cantarell 11", 2),
            "theme": (rng.choice(THEMES), "Cantarell 11", 1),
            "font": ("Adwaita", rng.choice(FONTS), 1),
        }
        yield "desktop", {change: _capture(f"{name}-{change}", command, *look) for change, look in looks.items()}


def _capture(name: str, command: str, theme: str, font: str, scale: int) -> Capture:
    xvfb = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{1400 * scale}x{860 * scale}x24", "-nolisten", "tcp"]
    with tempfile.TemporaryDirectory() as home, subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        display, settings = f":{server.stdout.readline().strip()}", Path(home, ".config/gtk-3.0/settings.ini")
        settings.parent.mkdir(parents=True)
        settings.write_text(f"[Settings]\ngtk-font-name={font}\ngtk-enable-animations=false\n")
        environment = {"HOME": home, "DISPLAY": display, "GTK_THEME": theme, "GDK_SCALE": str(scale), "LANG": "C.UTF-8"}
        script = f'{command} >&2 & /usr/bin/python3 "$0" && sleep 60'
        with subprocess.Popen(
            ["dbus-run-session", "--", "sh", "-c", script, Path(__file__).with_name("accessible.py")],
            env={**environment, "PATH": os.environ["PATH"]},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as session:
            try:
                assert session.stdout
                found = json.loads(next(line for line in session.stdout if line.startswith(b"[")))
                pixels = np.asarray(ImageGrab.grab(xdisplay=display).convert("RGB"))
            finally:
                os.killpg(session.pid, signal.SIGKILL)
                server.terminate()
    boxes = [Box.from_edges(*(edge * scale for edge in one["edges"])) for one in found]
    widgets = [
        Widget(one["key"], one["kind"], tuple(one["content"]), box, "\n" not in one["content"][0])
        for one, box in zip(found, boxes, strict=True)
    ]
    return Capture(name, pixels, scale, widgets)
