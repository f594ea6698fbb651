"""Fits the final decision to the candidates that the real search yields, and completes a model."""

import tempfile
from pathlib import Path
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from pytorch_lightning import LightningDataModule
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from d2faster.errors import D2FasterError, ModelError
from d2faster.evaluation.locating import read_cases
from d2faster.features.models import LoadedModel, load_model
from d2faster.geometry import Box, bounds
from d2faster.images import Picture, to_grey
from d2faster.locating.calibration import Evidence
from d2faster.locating.resolution import search_factor
from d2faster.locating.search import search
from d2faster.locating.verification import Examination
from d2faster.networks.export import export_model
from d2faster.networks.model import Model
from d2faster.synthetic.assets import load_assets
from d2faster.synthetic.lookups import Lookup, random_lookups
from d2faster.training.data import Batch
from d2faster.training.modules import Training

HIDDEN_UNITS = 24
CANDIDATES_PER_ROUND = 8
VALIDATION_SHARE = 0.1


class CalibrationTraining(Training):
    """Joins an extractor and a verifier, and learns the probability that a candidate is right.

    Args:
        extractor: The model name, model file or checkpoint that has the extractor.
        verifier: The one that has the verifier.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: AdamW's.
    """

    def __init__(self, extractor: str, verifier: str, learning_rate: float = 0.02, weight_decay: float = 0.5) -> None:
        model = Model(Model.load(extractor).extractor, Model.load(verifier).verifier)
        if model.extractor is None or model.verifier is None:
            raise ModelError(f"{extractor} must have an extractor, and {verifier} a verifier")
        super().__init__(model.requires_grad_(False), learning_rate, weight_decay)
        self.standardize = nn.BatchNorm1d(len(Evidence._fields), affine=False, momentum=None)
        self.hidden, self.output = nn.Linear(len(Evidence._fields), HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, 1)

    def log_odds(self, evidence: Tensor) -> Tensor:
        return self.output(self.hidden(self.standardize(evidence)).tanh())[:, 0]

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        log_odds = self.log_odds(batch["evidence"])
        accuracy = ((log_odds > 0) == batch["right"]).float().mean()
        return {"loss": F.binary_cross_entropy_with_logits(log_odds, batch["right"].float()), "accuracy": accuracy}

    def on_validation_start(self) -> None:
        self._store()

    def on_train_epoch_end(self) -> None:
        self._store()
        super().on_train_epoch_end()

    def _store(self) -> None:
        """Put the decision in the model's header, with the standardisation folded in."""
        mean, variance = self.standardize.running_mean, self.standardize.running_var
        assert mean is not None and variance is not None
        hidden = self.hidden.weight / (variance + self.standardize.eps).sqrt()
        self.model.calibration = {
            "hidden": hidden.tolist(),
            "hidden_bias": (self.hidden.bias - hidden @ mean).tolist(),
            "output": self.output.weight[0].tolist(),
            "output_bias": self.output.bias.item(),
        }


class CandidateData(LightningDataModule):
    """The evidence on candidates from look-ups on drawn and real screens, each labelled by the known answer.

    Args:
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        screens: Screens to draw, with about eight look-ups on each.
        cases: A folder of labelled cases from real apps, as `d2faster evaluate locate` takes.
        batch_size: Candidates in a batch.
        seed: Settles all of the data.
    """

    def __init__(
        self,
        assets: Path | None = None,
        screens: int = 1000,
        cases: Path | None = None,
        batch_size: int = 512,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.cases = read_cases(cases) if cases else []
        self.assets, self.screens, self.batch_size, self.seed = load_assets(assets), screens, batch_size, seed

    def setup(self, stage: str) -> None:
        assert self.trainer is not None
        with tempfile.TemporaryDirectory() as folder:  # the very graphs that users will run
            source, graph = Path(folder, "model.safetensors"), Path(folder, "model.onnx")
            self.trainer.lightning_module.get_submodule("model").save(source)  # type: ignore[operator]
            export_model(source, "onnx", graph, dense=True)
            model = load_model(graph)
        rows = [
            row
            for screen in tqdm(range(self.screens), "Searching drawn screens")
            for lookup in random_lookups(Random(f"calibration {self.seed} {screen}"), self.assets)
            for row in labelled_evidence(model, lookup)
        ]
        for case in tqdm(self.cases, "Searching real screens"):
            rows += labelled_evidence(model, Lookup(*case.images(), case.expected, case.group, ""))
        held_out = round(VALIDATION_SHARE * len(rows))
        if not held_out:
            raise D2FasterError(f"{self.screens} screens gave only {len(rows)} candidates: too few to calibrate on")
        self.validation_set, self.training_set = _dataset(rows[:held_out]), _dataset(rows[held_out:])

    def train_dataloader(self) -> DataLoader[Batch]:
        size = min(self.batch_size, len(self.training_set))
        return DataLoader(self.training_set, size, shuffle=True, drop_last=True)

    def val_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(self.validation_set, len(self.validation_set))


def labelled_evidence(model: LoadedModel, lookup: Lookup) -> list[tuple[Evidence, bool]]:
    """Each candidate's evidence, and whether it is right. A poor box on the right widget is neither."""
    assert model.verifier is not None
    template, screen = to_grey(lookup.template), to_grey(lookup.screen)
    factor = search_factor(Picture(screen), template.size)
    examination = Examination(template, screen, factor, model.extractor, model.verifier)
    rows = []
    for (candidates,) in search([template], screen, factor, model.extractor, every=False):
        findings = (examination.examine(candidate.placements()) for candidate in candidates[:CANDIDATES_PER_ROUND])
        for finding in filter(None, findings):
            box = Box.around(finding.aligned.corners).intersection(bounds(screen))
            if (right := lookup.accepts(box)) or not any(box.iou(truth) > 0.15 for truth in lookup.expected):
                rows.append((finding.evidence, right))
        if any(right for _, right in rows):
            break
    return rows


def _dataset(rows: list[tuple[Evidence, bool]]) -> Any:
    return [{"evidence": torch.tensor(evidence), "right": right} for evidence, right in rows]
