import shlex
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image
from screens import assert_at

import d2faster
from d2faster.cli import main
from d2faster.training import data
from d2faster.training.modules import ExtractorTraining

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "arguments",
    [
        ["faster_d2net", "without_megadepth"],
        ["--config", "faster_d2net", "-c", "without_megadepth.yaml"],
        ["fit", "faster_d2net", f"--config={ROOT / 'configs/without_megadepth.yaml'}"],
    ],
)
def test_configs_go_by_name_or_path_and_later_ones_win(arguments, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["train", *arguments, "--data.batch_size=3", "--print_config"])
    settings = yaml.safe_load(capsys.readouterr().out)["data"]["init_args"]
    assert (settings["overlap"], settings["crop_size"], settings["batch_size"]) == ([0.3, 1], 160, 3)


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), ([], 2), (["smok"], 2), (["--config"], 2)])
def test_the_configs_are_listed_for_whoever_lacks_one(arguments, status, capsys):
    assert main(["train", *arguments]) == status
    assert "smoke_vgg" in "".join(capsys.readouterr())


def test_the_command_for_your_own_app_needs_no_assets(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shots").mkdir()
    Image.fromarray(scene[1]).save("shots/screen.png")
    (line,) = (line for line in (ROOT / "docs/training.md").read_text("utf-8").splitlines() if "=shots/" in line)
    brief = "--trainer.max_steps=1", "--data.batch_size=4", "--data.validation_batches=1"
    with pytest.warns(UserWarning, match="built-in assets"):
        assert main([*shlex.split(line)[1:], *brief, "--model.learning_rate=1e-5"]) == 0
    assert_at(d2faster.Locator("runs/screen/model.safetensors").locate(*scene[:2]), scene[2])


@pytest.mark.parametrize("native", [False, True])
def test_a_cpu_trains_in_bfloat16_only_if_it_has_the_instructions(fit, native, monkeypatch):
    measure, seen = ExtractorTraining.measure, set()

    def spy(module, batch):
        seen.add(torch.is_autocast_enabled("cpu"))
        return measure(module, batch)

    monkeypatch.setattr(ExtractorTraining, "measure", spy)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": native})
    fit(
        "screen.yaml",
        "--trainer.accelerator=cpu",
        "--trainer.fast_dev_run=1",
        "--data.assets=null",
        "--data.batch_size=2",
        "--data.workers=0",
    )
    assert seen == {native}


@pytest.mark.parametrize(("cores", "workers"), [(1, 0), (4, 3), (64, 8)])
def test_workers_leave_a_core_for_training(cores, workers, monkeypatch):
    monkeypatch.setattr(data, "within_quota", lambda _: cores)
    assert data.ScreenData(workers=8).train_dataloader().num_workers == workers
