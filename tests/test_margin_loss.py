import literal
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from d2faster.geometry import transform_points, translation
from d2faster.training.margin_loss import grid_correspondences, margin_loss
from d2faster.training.warps import pixel_grid, warp_by_homography

SIZE, CELLS = 96, 12
UNKNOWN = torch.full((SIZE, SIZE, 2), torch.nan)


def warp_of(homography):
    return warp_by_homography(pixel_grid(SIZE), homography).view(SIZE, SIZE, 2)


def loss_of(first, second, warps, repetitive=False):
    truth = grid_correspondences(torch.stack(warps), first.shape[2:], 8, 3.5)
    return margin_loss(first, second, truth, 8, torch.full([len(warps)], repetitive))


@settings(max_examples=5)
@given(st.integers(0, 2**32 - 1))
def test_the_loss_follows_the_formulas_and_skips_pairs_that_share_little(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(1, 1, (2, 4, 12, CELLS, CELLS))
    homographies = [translation(*rng.uniform(-20, 20, 2)) @ np.diag([*rng.uniform(0.8, 1.2, 2), 1]) for _ in range(2)]
    expected = []
    for number, homography in enumerate(homographies):
        cells = np.array(list(np.ndindex(CELLS, CELLS)))
        targets = np.rint((transform_points(homography, 8 * cells[:, ::-1] + 3.5) - 3.5) / 8).astype(int)[:, ::-1]
        pairs = [(tuple(a), tuple(b)) for a, b in zip(cells, targets, strict=True) if 0 <= min(b) <= max(b) < CELLS]
        expected.append(literal.pair_loss(first[number], second[number], pairs, radius=4))
    warps = [*map(warp_of, homographies), warp_of(translation(88, 0)), UNKNOWN]
    loss, pairs = loss_of(torch.tensor(first), torch.tensor(second), warps)
    assert (loss.item(), pairs) == (pytest.approx(np.mean(expected), rel=1e-5), 2)


def test_without_a_valid_pair_the_gradient_is_zero():
    features = torch.rand(2, 8, CELLS, CELLS, requires_grad=True)
    loss, pairs = loss_of(*features.chunk(2), [UNKNOWN])
    loss.backward()
    assert (loss, pairs) == (0, 0)
    assert (features.grad == 0).all()


@pytest.mark.parametrize("value", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("repetitive", [False, True])
def test_blank_maps_give_no_nan(value, repetitive):
    features = torch.full((2, 8, CELLS, CELLS), value, requires_grad=True)
    loss = loss_of(*features.chunk(2), [warp_of(np.eye(3))], repetitive).loss
    loss.backward()
    assert loss.isfinite() and features.grad.isfinite().all()


def likeness_of_different_letters(repetitive):
    """Train a layer on noisy pages of a six-letter alphabet, and see whether it still tells the letters apart."""
    torch.manual_seed(0)
    alphabet, layer = torch.randn(6, 16) + 1, torch.nn.Linear(16, 16)
    optimizer = torch.optim.Adam(layer.parameters(), 0.02)
    for _ in range(200):
        page = alphabet[torch.randint(6, (2, CELLS, CELLS))]
        first, second = (layer(page + 0.6 * torch.randn_like(page)).permute(0, 3, 1, 2) for _ in range(2))
        optimizer.zero_grad()
        loss_of(first, second, [warp_of(np.eye(3))] * 2, repetitive).loss.backward()
        optimizer.step()
    letters = F.normalize(layer(alphabet).detach(), dim=1)
    return (letters @ letters.T)[~torch.eye(6, dtype=torch.bool)].mean()


def test_repeated_letters_collapse_the_published_loss_but_not_ours():
    assert likeness_of_different_letters(repetitive=False) > 0.9
    assert likeness_of_different_letters(repetitive=True) < 0.5
