"""The interface that every describe-and-detect network has."""

from torch import Tensor, nn

from d2faster.models.header import Detection, ExtractorHeader


class DenseNetwork(nn.Module):
    """Maps images (B x C x H x W, 0..1) to unit descriptors (B x h x w x D) and scores (B x h x w, 0..1).

    A network does its own preprocessing. Its header states C and where its cells lie.
    """

    def __init__(self, header: ExtractorHeader) -> None:
        super().__init__()
        self.header = header
        self.detection: Detection | None = None

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError
