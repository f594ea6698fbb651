import os
import subprocess
import sys

import pytest

from d2faster import telemetry

# Ends the program before a fault could send anything.
GUARD = """
import os, sys
def guard(event, arguments):
    loading = event == "import" and arguments[0].startswith("onnxruntime")
    if loading and os.environ.get("ORT_DISABLE_TELEMETRY") != "1" or event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments[0], file=sys.stderr, flush=True)
        os._exit(9)
sys.addaudithook(guard)
"""


def run(program, home, *arguments):
    """As a user would: ONNX Runtime is quiet by itself where it sees a CI service's variables."""
    home.mkdir()
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    places = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR"), str(home))
    subprocess.run([sys.executable, "-c", GUARD + program, *arguments], env=kept | places, check=True)


def test_a_look_up_opens_no_connection_and_leaves_no_identifier(files, tmp_path):
    run("import d2faster; assert d2faster.locate(*sys.argv[1:3])", tmp_path / "home", *files)
    assert not list((tmp_path / "home").iterdir())


def test_libraries_that_were_imported_first_are_silenced_too(tmp_path):
    program = """
from unittest.mock import Mock
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
del os.environ["ORT_DISABLE_TELEMETRY"]
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers
calls = Mock()
for name in ("disable_telemetry_events", "InferenceSession"):
    calls.attach_mock(Mock(wraps=getattr(onnxruntime, name)), name)
    setattr(onnxruntime, name, getattr(calls, name))
import d2faster
d2faster.Locator()
assert [call[0] for call in calls.mock_calls[:2]] == ["disable_telemetry_events", "InferenceSession"]
assert "torch" not in build_hf_headers(token=False)["user-agent"]
"""
    run(program, tmp_path / "home")


@pytest.mark.parametrize(("given", "off"), [(None, True), ("", True), ("TRUE", True), ("0", False), ("false", False)])
def test_the_users_own_choice_stands(monkeypatch, given, off):
    monkeypatch.setattr(os, "environ", {} if given is None else dict.fromkeys(telemetry.OFF, given))
    telemetry.opt_out()
    for switch, default in telemetry.OFF.items():
        assert (os.environ[switch], telemetry.is_off(switch)) == (given or default, off)
