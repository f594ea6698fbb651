"""The interface that every describe-and-detect network has."""

from torch import Tensor, nn

from d2faster.model_header import ExtractorHeader


class DenseNetwork(nn.Module):
    """Maps images (B x C x H x W, 0..1) to unit descriptors (B x D x h x w) and scores (B x h x w, 0..1).

    A network does its own preprocessing. Its header states C and where its cells lie.
    """

    header: ExtractorHeader

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError
