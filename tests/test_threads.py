import os
import subprocess
import sys

import cv2
import pytest

from d2faster import cpu_quota
from d2faster.models.header import model_path
from d2faster.models.runtimes import OnnxRuntime

ON_ONE_CORE = """
import os
core = {min(os.sched_getaffinity(0))}
os.sched_setaffinity(0, core)
from d2faster import Locator
before = os.listdir("/proc/self/task")
locator = Locator()
assert os.listdir("/proc/self/task") == before
assert all(os.sched_getaffinity(int(thread)) == core for thread in before)
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_a_process_kept_to_one_core_starts_no_threads_on_others():
    subprocess.run([sys.executable, "-c", ON_ONE_CORE], check=True)


@pytest.mark.parametrize(
    ("limit", "count"), [(None, 3), ("max 100000", 3), ("250000 100000", 2), ("5000 100000", 1), ("900000 100000", 3)]
)
def test_onnx_runtime_gets_the_count_that_a_containers_quota_allows(monkeypatch, tmp_path, limit, count):
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: 3)
    monkeypatch.setattr(cpu_quota, "LIMIT_FILE", tmp_path / "cpu.max")
    if limit:
        cpu_quota.LIMIT_FILE.write_text(f"{limit}\n")
    assert OnnxRuntime(model_path("screen", ".onnx")).session.get_session_options().intra_op_num_threads == count
