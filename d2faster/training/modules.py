"""Lightning modules: thin shells around the networks and their losses."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.models.header import HEADER_KEY, ScreenArchitecture
from d2faster.networks.model import Model, load_extractor
from d2faster.networks.screen import ScreenNet
from d2faster.networks.verifier import Verifier
from d2faster.training.data import Batch
from d2faster.training.losses import Correspondences, matching_loss, verifying_loss, worst_place
from d2faster.training.muon import Muon

MODEL_FILE = "model.safetensors"
ANCHORS_PER_CROP = 24


class Training(LightningModule):
    """What every stage shares: the optimiser, logging, and leaving a model file after each epoch."""

    def __init__(self, model: Model, learning_rate: float, weight_decay: float) -> None:
        super().__init__()
        self.model = model.train().to(memory_format=torch.channels_last)
        self.learning_rate, self.weight_decay = learning_rate, weight_decay

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        """The batch's "loss", and other figures to log."""
        raise NotImplementedError

    def full_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, enabled=False)

    def training_step(self, batch: Batch) -> Tensor:
        figures = self.measure(batch)
        shown = self.device.type == "cpu"  # the bar reads each figure at every step, which makes a GPU wait
        self.log_dict({f"train/{name}": value for name, value in figures.items()}, prog_bar=shown, batch_size=1)
        return figures["loss"]

    def validation_step(self, batch: Batch) -> None:
        figures = {f"val/{name}": value for name, value in self.measure(batch).items()}
        self.log_dict(figures, prog_bar=True, batch_size=1, sync_dist=True)

    def optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, self.learning_rate, (0.9, 0.98), weight_decay=self.weight_decay)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.optimizer([parameter for parameter in self.parameters() if parameter.requires_grad])
        steps = max(1, self.trainer.estimated_stepping_batches)

        def warm_up_then_cosine(step: int) -> float:
            return min(1, (step + 1) / (0.02 * steps)) * (1 + math.cos(math.pi * min(1, step / steps))) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, warm_up_then_cosine)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[HEADER_KEY] = self.model.header.to_json()

    def on_train_epoch_end(self) -> None:
        if self.trainer.is_global_zero and not self.trainer.fast_dev_run:  # type: ignore[attr-defined]
            self.model.save(Path(self.trainer.default_root_dir) / MODEL_FILE)


class ExtractorTraining(Training):
    """Trains the screen network's descriptors and detection scores.

    Args:
        start: A model name or file to fine-tune. Without one, training starts from scratch.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: AdamW's.
    """

    def __init__(self, start: str | None = None, learning_rate: float = 6e-3, weight_decay: float = 0.02) -> None:
        extractor = load_extractor(start) if start else ScreenNet()
        if not isinstance(extractor, ScreenNet):
            raise ModelError(f"{start}: is a VGG network; the faster_d2net config trains those")
        super().__init__(Model(extractor=extractor), learning_rate, weight_decay)

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        network = self.model.extractor
        assert network is not None
        first, second = _images(batch["first"]), _images(batch["second"])
        descriptors, scores = (output.chunk(2) for output in network(torch.cat([first, second])))
        stride, offset = network.header.stride, network.header.offset
        with self.full_precision():
            truth = _correspondences(first, batch, scores[0].shape[1:], stride, offset)
            origins = batch["origin"] / stride + 1000 * batch["screen"][:, None]  # screens lie far apart
            loss = matching_loss((descriptors[0], scores[0]), (descriptors[1], scores[1]), truth, origins)
        return {"loss": loss.description + loss.detection, "accuracy": loss.accuracy}


class ProposerTraining(ExtractorTraining):
    """Trains an extractor that searches whole screens.

    Args:
        architecture: The narrow one, which ignores themes, or the one that seeks pictures by their colours.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: The optimiser's.
    """

    def __init__(
        self,
        learning_rate: float = 2e-2,
        weight_decay: float = 0.02,
        architecture: ScreenArchitecture = "screen-narrow",
    ) -> None:
        Training.__init__(self, Model(extractor=ScreenNet(architecture)), learning_rate, weight_decay)

    def optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return Muon(parameters, self.learning_rate, self.weight_decay)


class VerifierTraining(Training):
    """Trains the verifier to tell true matches from look-alikes.

    Args:
        start: A model name or file to fine-tune. Without one, training starts from scratch.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: AdamW's.
    """

    def __init__(self, start: str | None = None, learning_rate: float = 4e-3, weight_decay: float = 0.03) -> None:
        verifier = Model.load(start).verifier if start else Verifier()
        if not isinstance(verifier, Verifier):
            raise ModelError(f"{start}: has no grey verifier; the sameness config trains the colour one")
        super().__init__(Model(verifier=verifier), learning_rate, weight_decay)

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        network = self.model.verifier
        assert isinstance(network, Verifier)
        crops = _images(torch.cat([batch["template"], batch["same"], batch["other"]]))
        templates, candidates = network.describe(crops).tensor_split([len(batch["template"])])
        same, other = network.differences(torch.cat([templates, templates]), candidates).chunk(2)
        return {
            "loss": verifying_loss(same, other, batch["changed"]),
            "accepted": (worst_place(same) < 0).float().mean(),
            "rejected": (worst_place(other) > 0).float().mean(),
        }


def _images(pixels: Tensor) -> Tensor:
    return (pixels[:, None] if pixels.ndim == 3 else pixels.permute(0, 3, 1, 2)).float() / 255


def _correspondences(first: Tensor, batch: Batch, shape: torch.Size, stride: int, offset: float) -> Correspondences:
    """Sample cells of the first images, mostly where there is something to see, and warp them."""
    height, width = shape
    window = 2 * stride + 1
    brightest, darkest = (F.max_pool2d(sign * first, window, stride, stride) for sign in (1, -1))
    ink = ((brightest + darkest).amax(dim=1)[:, :height, :width].flatten(1) * 8 - 0.4).clamp(0, 1)
    own = batch["inside"][:, ::stride, ::stride].flatten(1) if "inside" in batch else 1
    cells, ink = torch.multinomial((ink + 0.06) * own + 1e-6, ANCHORS_PER_CROP), ink * own
    points = torch.stack([cells % width, cells // width], dim=-1) * stride + offset
    projected = F.pad(points.float(), (0, 1), value=1) @ batch["homography"].transpose(1, 2)
    targets = (projected[..., :2] / projected[..., 2:] - offset) / stride
    inside = (targets >= 0).all(dim=-1) & (targets[..., 0] <= width - 1) & (targets[..., 1] <= height - 1)
    return Correspondences(cells, targets, ink.gather(1, cells) * inside)
