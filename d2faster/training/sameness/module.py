"""The Lightning module for the colour verifier."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.models.header import CROP_PLANES, QUALITIES, VERIFIER_STRIDE
from d2faster.networks.model import Model
from d2faster.networks.sameness import NO_DIFFERENCE, SamenessNet
from d2faster.networks.verifier import Verifier
from d2faster.synthetic.sightings import Truth
from d2faster.training.data import Batch
from d2faster.training.losses import worst_place
from d2faster.training.modules import Training
from d2faster.training.muon import Muon
from d2faster.training.sameness.data import SamenessData
from d2faster.training.sameness.shards import CHANGED_BIT, SHOWN_BITS, UNKNOWN, UNKNOWN_SHOWN

LABEL_NOISE = 0.004  # the share of labels that no careful person would give; without it, those would rule the loss
QUALITY_WEIGHTS = {"state": 0.6, "covered": 0.25, "recolored": 0.3, "alone": 0.3, "alike": 0.3}
SHOWN_WEIGHT = 0.5


class SamenessTraining(Training):
    """Trains the colour verifier.

    Args:
        start: A model whose verifier is fine-tuned. A grey one becomes the branch that compares shapes.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: The optimiser's.
    """

    def __init__(self, start: str = "screen", learning_rate: float = 6e-4, weight_decay: float = 0.03) -> None:
        verifier = Model.load(start).verifier
        if verifier is None:
            raise ModelError(f"{start}: has no verifier")
        network = SamenessNet.from_grey(verifier) if isinstance(verifier, Verifier) else verifier
        network.requires_grad_(True).stem.requires_grad_(False)  # it only finds edges, and costs a third of a step
        super().__init__(Model(verifier=network), learning_rate, weight_decay)

    def optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return Muon(parameters, self.learning_rate, self.weight_decay)

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        network = self.model.verifier
        assert isinstance(network, SamenessNet)
        crops, labels = (
            batch["planes"][:, :CROP_PLANES] / 255,
            batch["planes"][:, -1, ::VERIFIER_STRIDE, ::VERIFIER_STRIDE],
        )
        differences, qualities, shown = network.read(crops, batch["surroundings"])
        truth = dict(zip(Truth._fields, batch["truth"].T, strict=True))
        with self.full_precision():
            losses = {"same": _content_loss(differences, labels & CHANGED_BIT > 0, truth["same"])}
            losses["state"] = F.cross_entropy(qualities[:, :3], truth["state"], ignore_index=UNKNOWN, reduction="none")
            for name in QUALITIES[3:]:
                losses[name] = _binary_loss(qualities[:, QUALITIES.index(name)], truth[name])
            each = sum((QUALITY_WEIGHTS.get(name, 1) * loss for name, loss in losses.items()), torch.zeros(()))
            seen = F.cross_entropy(shown, (labels & SHOWN_BITS).long(), ignore_index=UNKNOWN_SHOWN, reduction="none")
        if self.training and isinstance(data := self._trainer and self.trainer.datamodule, SamenessData):  # type: ignore[attr-defined]
            data.note_losses(batch["numbers"], each.detach())
        accepted = worst_place(differences) < 0
        return {
            "loss": each.mean() + SHOWN_WEIGHT * seen.mean(),
            "missed": (~accepted & (truth["same"] == 1)).float().mean(),
            "wrong": (accepted & (truth["same"] == 0)).float().mean(),
            **{name: loss.mean() for name, loss in losses.items()},
        }


def _content_loss(differences: Tensor, changed: Tensor, same: Tensor) -> Tensor:
    """A true match must differ nowhere, and anything else must differ where it was changed."""
    counted = differences.masked_fill((same == 0)[:, None, None] & ~changed, NO_DIFFERENCE)
    return _binary_loss(-worst_place(counted), same)


def _binary_loss(log_odds: Tensor, truth: Tensor) -> Tensor:
    right = F.logsigmoid(log_odds * (2 * truth - 1))
    # Mostly blind to a label that is far off, but not wholly, or a new kind of fault could never be learned.
    loss = -0.85 * torch.log(right.exp() * (1 - LABEL_NOISE) + LABEL_NOISE) - 0.15 * right
    return loss * (truth != UNKNOWN)
