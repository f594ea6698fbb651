import json
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from pytorch_lightning import Trainer
from screens import ASSETS, assert_at

import d2faster
from d2faster.locating.verify.calibration import Calibration
from d2faster.networks.model import Model
from d2faster.synthetic.pairs import DrawnPairs
from d2faster.training.calibration import EVIDENCE, CalibrationTraining
from d2faster.training.data import FreshNumbers, ScreenData
from d2faster.training.modules import ExtractorTraining, VerifierTraining
from d2faster.training.muon import orthogonalized
from d2faster.training.sameness.data import CropBatches
from d2faster.training.sameness.module import SamenessTraining
from d2faster.training.sameness.shards import Shards

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
GREY_MODEL = str(Path(__file__).parent / "stored" / "model-1.safetensors")


def figures(module, task):
    torch.manual_seed(0)
    batch = ScreenData(task, batch_size=64).validation_set[0]
    with torch.no_grad():
        return module.eval().measure(batch)


@pytest.mark.slow
def test_the_smoke_run_learns_and_its_outputs_locate(fit, scene, tmp_path):
    model = fit("smoke.yaml")
    trained = figures(ExtractorTraining(str(model)), "matching")["accuracy"]
    assert trained > figures(ExtractorTraining(), "matching")["accuracy"] + 0.15
    for path in (model, tmp_path / "checkpoints" / "last.ckpt"):
        assert_at(d2faster.Locator(path).locate(*scene[:2]), scene[2])
    assert list(tmp_path.glob("lightning_logs/*/events.*"))


def test_a_run_resumes_from_its_last_checkpoint(fit, tmp_path):
    options = "--data.batches_per_epoch=3", "--data.validation_batches=1", "--ckpt_path=last"
    fit("smoke.yaml", *options, "--trainer.max_epochs=1")
    fit("smoke.yaml", *options, "--trainer.max_epochs=2")
    (last,) = (tmp_path / "checkpoints").glob("last*.ckpt")
    checkpoint = torch.load(last, weights_only=True)
    assert checkpoint["global_step"] == 6
    assert checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]["total"]["completed"] == 6
    assert not (tmp_path / "earlier").exists()


TINY = "--data.batch_size=2", "--data.batches_per_epoch=1", "--data.validation_batches=1", "--trainer.logger=false"


def results(folder):
    files = [*folder.glob("*.*"), *folder.glob("checkpoints/*")]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("start", ["--model.start=model.safetensors", "--ckpt_path=checkpoints/epoch=0-step=1.ckpt"])
def test_training_again_keeps_the_finished_run(fit, tmp_path, start):
    fit("smoke.yaml", *TINY, "--trainer.max_epochs=1")
    finished = results(tmp_path)
    assert {"model.safetensors", "config.yaml", "checkpoints/last.ckpt"} < set(finished)
    fit("smoke.yaml", *TINY, "--trainer.fast_dev_run=true")
    assert results(tmp_path) == finished
    model = fit("smoke.yaml", *TINY, start)
    assert results(tmp_path / "earlier/1") == finished
    assert model.read_bytes() != finished[model.name]
    assert [path.name for path in tmp_path.glob("checkpoints/last*")] == ["last.ckpt"]


def test_resuming_without_a_checkpoint_keeps_the_finished_model(fit, tmp_path):
    for number in (1, 2):
        (tmp_path / "model.safetensors").write_text(f"run {number}")
        fit("smoke.yaml", *TINY, "--ckpt_path=last", "--trainer.enable_checkpointing=false")
    assert [(tmp_path / f"earlier/{number}/model.safetensors").read_text() for number in (1, 2)] == ["run 1", "run 2"]


@pytest.mark.parametrize(
    ("config", "part"),
    [
        *((f"{name}.yaml", "extractor") for name in ("screen", "proposer", "color_proposer")),
        ("verifier.yaml", "verifier"),
    ],
)
def test_the_shipped_configs_run(fit, config, part):
    options = "--data.assets=null", "--data.batch_size=4", "--data.validation_batches=1", "--trainer.max_steps=2"
    assert getattr(Model.load(fit(config, *options)), part) is not None


@pytest.mark.slow
def test_the_grey_verifier_grows_into_the_colour_one_and_resumes(fit, tmp_path):
    data = f"--data.folder={tmp_path}/crops", "--data.extractor=screen", "--data.assets=null", "--data.cases=null"
    options = f"--model.start={GREY_MODEL}", *data, "--data.sources=3", "--data.batches_per_epoch=12"
    options += "--data.batch_pixels=60000", "--ckpt_path=last"
    fit("sameness.yaml", *options, "--trainer.max_epochs=1")
    trained = str(fit("sameness.yaml", *options, "--trainer.max_epochs=2"))
    batches = list(CropBatches(Shards([tmp_path / "crops" / "drawn-0-0.npy"]), 300_000, None))
    with torch.no_grad():
        before, after, shipped = (
            sum(float(module.measure(batch)["loss"]) * len(batch["truth"]) for batch in batches)
            for module in (SamenessTraining(start).eval() for start in (GREY_MODEL, trained, "screen"))
        )
    assert shipped < after < 0.8 * before


def test_muon_steps_along_an_orthogonal_matrix():
    torch.manual_seed(0)
    singular_values = torch.linalg.svdvals(orthogonalized(torch.randn(48, 20) * torch.logspace(0, -1.5, 20)))
    assert 0.6 < singular_values.min() <= singular_values.max() < 1.3


@pytest.mark.slow
def test_calibration_completes_a_model(fit, scene, files):
    case = {"template": files[0], "screen": files[1], "expect": [scene[2]]}
    Path("cases.jsonl").write_text(json.dumps(case))
    parts = "--model.extractor=screen", "--model.verifier=screen"
    path = fit(
        "calibration.yaml", *parts, "--data.assets=null", "--data.screens=2", "--data.sources=6", "--data.cases=."
    )
    assert Model.load(path).calibration != Model.load("screen").calibration
    assert_at(d2faster.Locator(path).locate(*scene[:2]), scene[2])


@pytest.mark.parametrize(("part", "shipped"), [("proposer", "screen-narrow"), ("color_proposer", "screen-color")])
def test_a_proposer_is_the_one_that_is_named_or_else_the_extractors_own(part, shipped):
    def proposer(extractor, **named):
        header = getattr(CalibrationTraining(extractor, "screen", **named).model.header, part)
        return header and header.architecture

    assert proposer("screen") == shipped
    assert proposer(GREY_MODEL) is None
    assert proposer("screen", **{part: GREY_MODEL}) == "screen"


def test_the_stored_calibration_is_the_trained_one():
    torch.manual_seed(0)
    module, evidence = CalibrationTraining("screen", "screen"), 3 * torch.randn(64, len(EVIDENCE)) + 1
    module.log_odds(evidence)
    module.eval().on_validation_start()
    stored = Calibration(module.model.calibration)
    expected = module.log_odds(evidence).tolist()
    rows = [SimpleNamespace(values=lambda names, row=row: row) for row in evidence.tolist()]
    assert stored.names == list(EVIDENCE)
    assert [stored.log_odds(row) for row in rows] == pytest.approx(expected, abs=1e-4)


def test_the_shipped_networks_do_well_on_fresh_crops():
    assert figures(ExtractorTraining("screen"), "matching")["accuracy"] > 0.8
    verifier = figures(VerifierTraining(GREY_MODEL), "verifying")
    assert min(verifier["accepted"], verifier["rejected"]) > 0.9


def test_blank_screens_give_finite_gradients():
    module, batch = ExtractorTraining(), ScreenData(batch_size=4).validation_set[0]
    module.measure({**batch, "first": batch["first"] * 0, "second": batch["second"] * 0})["loss"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in module.parameters())


def test_training_on_a_folder_of_screenshots(tmp_path):
    Image.fromarray(DrawnPairs(ASSETS).pair(Random(3)).first).save(tmp_path / "screen.png")
    data = ScreenData(screenshots=tmp_path, screenshot_share=1, batch_size=8, validation_batches=1)
    trainer = Trainer(default_root_dir=tmp_path, logger=False, enable_progress_bar=False)
    (result,) = trainer.validate(ExtractorTraining("screen"), data, verbose=False)
    assert result["val/accuracy"] > 0.7


def test_no_two_epochs_or_ranks_share_a_batch():
    seen = []
    for epoch in range(3):
        for rank in range(2):
            sampler = FreshNumbers(range(10), 2, rank)
            sampler.set_epoch(epoch)
            seen += sampler
    assert sorted(seen) == list(range(30))
