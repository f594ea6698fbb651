import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
PROGRAM = """
import sys
import d2faster
from d2faster.cli import main
assert d2faster.__file__.startswith(sys.argv[1]), d2faster.__file__
status = main(["demo"])
assert not {"torch", "onnx", "fontTools", "safetensors"} & set(sys.modules)
assert main(["train", "smoke", "--trainer.max_steps=1", "--data.batch_size=2", "--data.validation_batches=1"]) == 0
sys.exit(status)
"""


def test_the_wheel_runs_outside_the_checkout_and_needs_extras_only_to_train(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    for model, limit in (("screen", 3_000_000), ("faster-d2net", 16_000_000)):
        assert 0 < sum(path.stat().st_size for path in (site / "d2faster" / "weights").glob(f"{model}.*")) < limit
    environment = {**os.environ, "PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", PROGRAM, str(site)], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "d2faster-demo.png").is_file()
    assert (tmp_path / "runs/smoke/model.safetensors").is_file()
