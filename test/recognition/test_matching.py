"""Seeded properties of the search's parts."""

import cv2
import numpy as np
import pytest

from vidrec_ros.recognition.detection.correspondences import CELLS, fit_moves
from vidrec_ros.recognition.evidence import FITTED, Cues
from vidrec_ros.recognition.gallery import GRID
from vidrec_ros.recognition.refinement.visibility import Visibility


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("hidden", [0, 0.4])
def test_a_view_is_placed_by_the_cells_that_show(rng, hidden):
    factor = rng.uniform(0.7, 1.1) * np.exp(1j * rng.uniform(-0.6, 0.6))
    shift = complex(*rng.uniform(-0.15, 0.15, 2))
    apart = np.abs((factor * CELLS + shift)[:, None] - CELLS)
    shown = CELLS.real > np.quantile(CELLS.real, hidden) - 1e-6
    cosines = 0.6 * np.exp(-((apart / 0.3) ** 2)) * shown[:, None] + rng.normal(0, 0.04, apart.shape)
    on_object = np.abs(CELLS) < 0.85
    factors, shifts = fit_moves(cosines.T.reshape(GRID, GRID, 1, -1).astype(np.float32), on_object[None], turn=True)
    errors = np.abs((factors[0] - factor) * CELLS + shifts[0] - shift)
    assert errors[on_object].mean() < 0.125  # half a cell


def test_what_is_hidden_is_told_from_a_change_of_light(rng):
    image = cv2.resize(rng.integers(60, 180, (6, 6, 3), np.uint8), (128, 128))
    mask = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), 54, 1, -1)
    warmth = rng.uniform(0.1, 0.2)
    seen = (image * rng.uniform(0.6, 1.1) * np.exp([-warmth, 0, warmth])).astype(np.uint8)
    visibility = Visibility(image, mask)
    assert visibility.of(seen).share > 0.97
    seen[:, :48] = (20, 230, 20)
    shown = visibility.of(seen)
    assert shown.at(np.array([[30.0, 64], [90, 64]])) == pytest.approx([0, 1], abs=0.05)
    assert shown.share == pytest.approx(mask[:, 48:].sum() / mask.sum(), abs=0.06)
    assert (shown.warmth, shown.tint) == pytest.approx((1.25 * warmth, 0), abs=0.04)


def test_a_vivid_colour_in_dim_light_is_neither_hidden_nor_tinted(rng):
    colour = rng.permutation([0, rng.integers(120, 200), 220])
    image = cv2.resize((rng.uniform(0.7, 1, (6, 6, 1)) * colour).astype(np.uint8), (128, 128))
    mask = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), 54, 1, -1)
    shown = Visibility(image, mask).of((0.5 * image).astype(np.uint8))
    assert shown.share > 0.97
    assert np.hypot(shown.warmth, shown.tint) < 0.33


def test_the_fitted_weights_are_those_of_the_present_cues():
    assert {tuple(weights) for kind in FITTED.values() for weights in kind.values()} == {(*Cues._fields, "bias")}
