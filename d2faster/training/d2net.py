"""The Lightning module for D2-Net and Faster D2-Net."""

from typing import Literal

import torch
from pytorch_lightning.loggers import TensorBoardLogger
from torch import Tensor

from d2faster.drawing import draw_correspondences
from d2faster.errors import D2FasterError, ModelError
from d2faster.features.matching import mutual_nearest
from d2faster.networks.keypoints import D2Keypoints
from d2faster.networks.model import Model, load_extractor
from d2faster.networks.vgg import TABLES, Conv, VggNetwork, cell_grid
from d2faster.training.data import Batch
from d2faster.training.keypoint_loss import DETECTION, keypoint_loss
from d2faster.training.lighting import relit
from d2faster.training.margin_loss import grid_correspondences, margin_loss
from d2faster.training.modules import Training
from d2faster.training.warps import follow

RIGHT_WITHIN = 3  # pixels
PICTURED_BATCHES = 4


class D2NetTraining(Training):
    """Fine-tunes a VGG network.

    Args:
        start: Any name or file that --model takes, such as faster-d2net:vgg16, d2net:d2_ots.pth or a checkpoint.
        form: "training" is undilated, as published. "test" trains through the dilated form that inference runs.
        loss: "margin" is D2-Net's. "keypoint" also teaches the detector, and needs the test form.
        first_trained: The layers before this one are frozen. By default conv4_3 (d2net) or conv3_1 (faster-d2net).
        augment: Whether to vary each image's lighting and colours.
        learning_rate: The peak of a warm-up and cosine schedule.
        weight_decay: AdamW's.
    """

    def __init__(
        self,
        start: str = "faster-d2net",
        form: Literal["training", "test"] = "training",
        loss: Literal["margin", "keypoint"] = "margin",
        first_trained: str | None = None,
        augment: bool = False,
        learning_rate: float = 4e-4,
        weight_decay: float = 0,
    ) -> None:
        network = load_extractor(start)
        if not isinstance(network, VggNetwork):
            raise ModelError(f"{start}: is not a VGG network; the screen config trains the screen network")
        super().__init__(Model(network), learning_rate, weight_decay)
        self.test_form, self.loss = form == "test", loss
        if loss == "keypoint" and not self.test_form:
            raise D2FasterError("the keypoint loss runs the detector, so it needs form: test")
        network.detection = DETECTION if loss == "keypoint" else None
        _freeze(network, first_trained or ("conv4_3" if "conv4_3" in network.layers else "conv3_1"), self.test_form)
        self.augment = augment

    @property
    def network(self) -> VggNetwork:
        assert isinstance(self.model.extractor, VggNetwork)
        return self.model.extractor

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        images = torch.cat([batch["first"], batch["second"]]) / 255
        with self.full_precision():
            images = relit(images) if self.augment and self.training else images
        first, second = self.network.features(images, self.test_form).chunk(2)
        stride, offset = cell_grid(self.network.header.architecture, self.test_form)
        with self.full_precision():
            if self.loss == "keypoint":
                first, second = (features.relu().permute(0, 2, 3, 1) for features in (first, second))
                parts = keypoint_loss(first, second, batch["warp"], stride, offset)
                return {"loss": parts.total, **parts._asdict()}
            truth = grid_correspondences(batch["warp"], first.shape[2:], stride, offset)
            loss = margin_loss(first, second, truth, stride, batch["repetitive"])
        return {"loss": loss.loss, "usable_pairs": loss.pairs / len(first)}

    def validation_step(self, batch: Batch, batch_idx: int = 0) -> None:
        super().validation_step(batch)
        accuracy, right = torch.tensor(self._match(batch, batch_idx), device=self.device).float().mean(dim=0)
        figures = {"val/accuracy": accuracy, "val/right_matches": right}
        self.log_dict(figures, prog_bar=True, batch_size=len(batch["warp"]), sync_dist=True)

    def _match(self, batch: Batch, batch_idx: int) -> list[tuple[float, int]]:
        """Match each pair as users will, in the test form: the share of right matches, and their number."""
        with self.full_precision():
            firsts, seconds = (D2Keypoints(self.network).pyramid(batch[side] / 255) for side in ("first", "second"))
        figures = []
        for number, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
            pairs = mutual_nearest(first[2].cpu().numpy(), second[2].cpu().numpy())
            points, partners = first[0][pairs[:, 0], :2], second[0][pairs[:, 1], :2]
            errors = (follow(batch["warp"][number, None], points[None])[0] - partners).norm(dim=1)
            known, right = errors.isfinite(), errors < RIGHT_WITHIN
            figures.append((int(right.sum()) / max(1, int(known.sum())), int(right.sum())))
            if number == 0 and batch_idx < PICTURED_BATCHES and isinstance(self.logger, TensorBoardLogger):
                images = (batch[side][0].permute(1, 2, 0) for side in ("first", "second"))
                parts = (part.cpu().numpy() for part in (*images, points[known], partners[known], right[known]))
                picture = draw_correspondences(*parts)
                self.logger.experiment.add_image(f"matches/{batch_idx}", picture, self.global_step, dataformats="HWC")
        return figures


def _freeze(network: VggNetwork, first_trained: str, test_form: bool) -> None:
    """A layer that the form leaves out is frozen too, or DDP would wait for its gradient."""
    rows = TABLES[network.header.architecture]
    used = [row.name for row in rows if isinstance(row, Conv) and (row.test_dilation or not test_form)]
    if first_trained not in used:
        raise D2FasterError(f"first_trained: {first_trained!r} is not one of {', '.join(used)}")
    for name, layer in network.layers.items():
        layer.requires_grad_(name in used[used.index(first_trained) :])
