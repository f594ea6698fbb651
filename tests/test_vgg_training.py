import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from screens import as_tensor, painting
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import d2faster
from d2faster.networks.model import Model
from d2faster.training.d2net import D2NetTraining
from d2faster.training.lighting import relit
from d2faster.training.mixed_data import MixedData

ROOT = Path(__file__).parent.parent
SMALL = "--data.crop_size=64", "--data.batch_size=2", "--data.validation_pairs=2", "--data.workers=0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
TWO_RANKS = """
import torch
from pytorch_lightning import Callback, Trainer
from d2faster.training.d2net import D2NetTraining
from d2faster.training.lighting import relit
from d2faster.training.mixed_data import MixedData

class Spy(Callback):
    def on_train_batch_start(self, trainer, module, batch, number):
        if trainer.global_rank == 1 and number == 1:
            batch["warp"].fill_(torch.nan)
        torch.save(batch["first"], f"batch-{trainer.global_rank}-{number}")

    def on_train_end(self, trainer, module):
        torch.save(module.model.state_dict(), f"weights-{trainer.global_rank}")

data = MixedData(screen_share=1, crop_size=64, batch_size=1, pairs_per_epoch=6, validation_pairs=2)
trainer = Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=1, callbacks=Spy(), default_root_dir=".")
trainer.fit(D2NetTraining("start.safetensors", form="test"), data)
"""


def changed_layers(before, after):
    return sorted({name.split(".")[2] for name in before if not before[name].equal(after[name])})


def start_file(architecture, folder):
    torch.manual_seed(0)
    (model := Model.load(f"{architecture}:random")).save(folder / "start.safetensors")
    return model.state_dict()


@pytest.mark.slow
def test_the_smoke_run_logs_accuracy_and_pictures_and_leaves_models(fit, tmp_path):
    paths = fit("smoke_vgg.yaml", "--trainer.max_epochs=1"), tmp_path / "checkpoints" / "last.ckpt"
    tags = EventAccumulator(str(tmp_path / "lightning_logs" / "version_0")).Reload().Tags()
    assert "val/accuracy" in tags["scalars"] and "matches/0" in tags["images"]
    saved, checkpointed = (d2faster.FeatureExtractor(path).extract(painting(0)) for path in paths)
    assert len(saved.scores) and (saved.descriptors == checkpointed.descriptors).all()


@pytest.mark.parametrize(
    ("config", "architecture", "trained"),
    [
        ("d2net.yaml", "d2net", ["conv4_3"]),
        ("faster_d2net.yaml", "faster-d2net", ["conv3_1", "conv3_2", "conv3_3", "conv3_4", "conv4_1"]),
        ("faster_d2net_dilated.yaml", "faster-d2net", ["conv3_1", "conv3_2", "conv3_3", "conv3_4"]),
    ],
)
def test_each_config_trains_its_own_layers(fit, config, architecture, trained, tmp_path):
    before = start_file(architecture, tmp_path)
    data = "--data.generated_scenes=1", "--data.assets=null", *SMALL, "--data.crop_size=96"
    path = fit(config, "--model.start=start.safetensors", "--trainer.max_steps=2", *data)
    assert changed_layers(before, Model.load(path).state_dict()) == trained


@pytest.mark.parametrize("form", ["training", "test"])
@pytest.mark.slow
def test_steps_on_screens_lower_the_loss(form):
    torch.manual_seed(0)
    module = D2NetTraining("faster-d2net:random", form)
    batch = next(iter(MixedData(screen_share=1, crop_size=96, batch_size=2).val_dataloader()))
    optimizer, losses = torch.optim.Adam(module.parameters(), 1e-4), []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(module.measure(batch)["loss"])
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] - 0.05


@pytest.mark.parametrize(("form", "loss"), [("training", "margin"), ("test", "keypoint")])
def test_a_step_reads_nothing_back_from_the_device(form, loss, monkeypatch):
    """Tensors on the meta device have no values, so reading one raises."""
    module, logged = D2NetTraining("faster-d2net:random", form, loss, augment=True).to("meta"), {}
    monkeypatch.setattr(module, "full_precision", nullcontext)
    monkeypatch.setattr(module, "log_dict", lambda _, **options: logged.update(options))
    batch = next(iter(MixedData(screen_share=1, crop_size=64, batch_size=1).val_dataloader()))
    module.training_step({name: value.to("meta") for name, value in batch.items()}).backward()
    assert module.network.layers["conv3_1"].weight.grad.is_meta and not logged["prog_bar"]


def test_lighting_changes_most_images_and_keeps_their_range():
    torch.manual_seed(0)
    changed = relit(images := as_tensor(painting(0, 24, 24)).expand(200, -1, -1, -1))
    assert changed.min() >= 0 and changed.max() <= 1
    assert 0.6 < (changed != images).flatten(1).any(dim=1).float().mean() < 0.9


@pytest.mark.slow
def test_two_processes_stay_equal_when_one_has_no_valid_pair(tmp_path):
    before = start_file("faster-d2net", tmp_path)
    (tmp_path / "run.py").write_text(TWO_RANKS)
    subprocess.run([sys.executable, "run.py"], cwd=tmp_path, check=True, timeout=300)
    first, second = (torch.load(tmp_path / f"weights-{rank}") for rank in range(2))
    assert not changed_layers(first, second)
    assert changed_layers(before, first) and all(tensor.isfinite().all() for tensor in first.values())
    assert len({torch.load(path).numpy().tobytes() for path in tmp_path.glob("batch-*")}) == 6


@pytest.mark.slow
def test_a_killed_run_ends_as_an_unbroken_one_does(fit, tmp_path):
    options = *SMALL, "--data.pairs_per_epoch=4", "--trainer.max_epochs=4", "--model.augment=false", "--ckpt_path=last"
    options += ("--trainer.accelerator=cpu",)
    command = [sys.executable, ROOT / "train.py", "fit", f"--config={ROOT / 'configs/smoke_vgg.yaml'}", *options]
    last = tmp_path / "runs/smoke_vgg/checkpoints/last.ckpt"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not last.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert torch.load(last, weights_only=True)["global_step"] < 8
    resumed = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "Restored all states" in resumed.stderr
    weights = Model.load(last).state_dict(), Model.load(fit("smoke_vgg.yaml", *options)).state_dict()
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu_training_is_mixed_precision(fit, monkeypatch):
    measure, seen = D2NetTraining.measure, set()

    def spy(module, batch):
        seen.add((module.device.type, torch.is_autocast_enabled("cuda")))
        return measure(module, batch)

    monkeypatch.setattr(D2NetTraining, "measure", spy)
    assert all(tensor.isfinite().all() for tensor in Model.load(fit("smoke_vgg.yaml")).state_dict().values())
    assert seen == {("cuda", True)}
