"""Fits the final decision to the candidates that the real search yields, and completes a model."""

import tempfile
from itertools import chain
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
from d2faster.locating.verify.comparison import COMPARISONS
from d2faster.locating.verify.evidence import Evidence
from d2faster.models.runtimes import LoadedVerifier, load_model
from d2faster.networks.export import export_model
from d2faster.networks.model import Model, load_extractor
from d2faster.synthetic.assets import load_assets
from d2faster.synthetic.cases import random_cases
from d2faster.threads import single_threaded_blas
from d2faster.training.data import Batch
from d2faster.training.modules import Training
from d2faster.training.sameness.examples import Examiner, Example, all_examples

# None of it depends on the extractor, so any extractor can serve with this calibration.
EVIDENCE = (
    *("worst_place", "differing", "alike", "covered", "recolored", "legibility", "template_detail", "screen_detail"),
    *("cells", "aspect", "drift", "stretch", "turn", "correlation", "usual_mismatch", "worst_mismatch"),
)
HIDDEN_UNITS = 24
VALIDATION_SHARE = 0.1


class CalibrationTraining(Training):
    """Joins an extractor and a verifier, and learns the probability that a candidate is right.

    Args:
        extractor: The model name, model file or checkpoint that has the extractor.
        verifier: The one that has the verifier.
        proposer: The one whose extractor is to search whole screens. By default, `extractor` searches as it did.
        color_proposer: Likewise, for the search by colour.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: AdamW's.
    """

    def __init__(
        self,
        extractor: str,
        verifier: str,
        learning_rate: float = 0.02,
        weight_decay: float = 0.5,
        proposer: str | None = None,
        color_proposer: str | None = None,
    ) -> None:
        own = Model.load(extractor)
        searching = load_extractor(proposer) if proposer else own.proposer
        by_color = load_extractor(color_proposer) if color_proposer else own.color_proposer
        model = Model(own.extractor, Model.load(verifier).verifier, proposer=searching, color_proposer=by_color)
        if model.extractor is None or model.verifier is None:
            raise ModelError(f"{extractor} must have an extractor, and {verifier} a verifier")
        super().__init__(model.requires_grad_(False), learning_rate, weight_decay)
        self.standardize = nn.BatchNorm1d(len(EVIDENCE), affine=False, momentum=None)
        self.hidden, self.output = nn.Linear(len(EVIDENCE), HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, 1)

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
            "evidence": list(EVIDENCE),
            "hidden": hidden.tolist(),
            "hidden_bias": (self.hidden.bias - hidden @ mean).tolist(),
            "output": self.output.weight[0].tolist(),
            "output_bias": self.output.bias.item(),
        }


class CandidateData(LightningDataModule):
    """The evidence on candidates from look-ups on drawn and real screens, each labelled by the known answer.

    Args:
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        screens: Whole screens to draw, with about eight look-ups on each.
        sources: Pages to draw for scenes, which give about 90 candidates each.
        cases: A folder of labelled cases from real apps, as `d2faster evaluate locate` takes.
        most_cases: Of more, a random sample is taken.
        batch_size: Candidates in a batch.
        seed: Settles all of the data.
    """

    def __init__(
        self,
        assets: Path | None = None,
        screens: int = 100,
        sources: int = 200,
        cases: Path | None = None,
        most_cases: int = 2000,
        batch_size: int = 512,
        seed: int = 0,
    ) -> None:
        super().__init__()
        listed = read_cases(cases) if cases else []
        self.cases = Random(seed).sample(listed, min(len(listed), most_cases))
        self.sources = sources
        self.assets, self.screens, self.batch_size, self.seed = load_assets(assets), screens, batch_size, seed

    def setup(self, stage: str) -> None:
        assert self.trainer is not None
        with tempfile.TemporaryDirectory() as folder:  # the very graphs that users will run
            source, graph = Path(folder, "model.safetensors"), Path(folder, "model.onnx")
            self.trainer.lightning_module.get_submodule("model").save(source)  # type: ignore[operator]
            export_model(source, "onnx", graph, dense=True)
            model = load_model(graph)
        assert model.verifier is not None
        seed = f"calibration {self.seed}"
        drawn = (random_cases(Random(f"{seed} screen {number}"), self.assets) for number in range(self.screens))
        cases = chain(chain.from_iterable(drawn), (case.load() for case in self.cases))
        examples = all_examples(Examiner(model, self.assets), seed, self.sources, cases)
        with single_threaded_blas():
            rows = [
                _row(model.verifier, example)
                for example in tqdm(examples, "Gathering candidates", disable=None)
                if example.truth.same is not None
            ]
        Random(seed).shuffle(rows)
        held_out = round(VALIDATION_SHARE * len(rows))
        if not held_out:
            raise D2FasterError(f"the screens gave only {len(rows)} candidates: too few to calibrate on")
        self.validation_set: Any = rows[:held_out]
        self.training_set: Any = rows[held_out:]

    def train_dataloader(self) -> DataLoader[Batch]:
        size = min(self.batch_size, len(self.training_set))
        return DataLoader(self.training_set, size, shuffle=True, drop_last=True)

    def val_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(self.validation_set, len(self.validation_set))


def _row(verifier: LoadedVerifier, example: Example) -> dict[str, Any]:
    comparison = COMPARISONS[verifier.architecture](verifier.run, example.aligned, example.frame)
    return {"evidence": torch.tensor(Evidence(comparison).values(EVIDENCE)).float(), "right": example.truth.same}
