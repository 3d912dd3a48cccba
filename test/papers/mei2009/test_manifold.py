"""On made-up descriptors that are a smooth function of the viewpoint."""

import math
from dataclasses import replace

import numpy as np
import pytest

from vidrec_ros.geometry import Viewpoint, unit
from vidrec_ros.papers.mei2009.manifold import Manifold
from vidrec_ros.papers.mei2009.observations import Observations
from vidrec_ros.papers.mei2009.spreading import spread
from vidrec_ros.settings import TeachSettings

TURN = np.arange(0, 360, 3.0)


def video(azimuths, *, zenith=70, recordings=0, symmetry=1, seed=0):
    directions = np.array([Viewpoint.from_degrees(azimuth, zenith).direction for azimuth in azimuths])
    looks = np.array([Viewpoint.from_degrees(symmetry * azimuth, zenith).direction for azimuth in azimuths])
    waves = np.random.default_rng(0).normal(0, 2, (4, 80))
    descriptors = np.cos(looks @ waves[:3] + waves[3]) + np.random.default_rng(seed).normal(0, 0.02, (len(looks), 80))
    return Observations(unit(descriptors).astype(np.float32), directions, np.broadcast_to(recordings, len(azimuths)))


def with_angles_at(views, frames):
    directions = np.full_like(views.directions, np.nan)
    directions[frames] = views.directions[frames]
    return replace(views, directions=directions)


def fit(views, **settings):
    return Manifold.fit(views, views.sets(TeachSettings(**settings)), TeachSettings(**settings))


def estimate(manifold, azimuths, method="parzen", **options):
    return manifold.estimate(manifold.project(video(azimuths, seed=1, **options).descriptors), method)


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(np.sum(a * b, -1), -1, 1)))


@pytest.mark.parametrize("method", ["parzen", "nearest"])
@pytest.mark.parametrize("patch_deg", [0.0, 20.0])
@pytest.mark.parametrize(("start", "end"), [(335, 359), (25, 1), (100, 124), (200, 200)])
def test_a_window_gives_the_viewpoint_of_its_newest_frame(method, patch_deg, start, end):
    found = estimate(fit(video(TURN), patch_deg=patch_deg), np.linspace(start, end, 10), method)
    limit = 3 if method == "parzen" else 12  # The nearest density need not hold the newest view.
    assert math.degrees(found.viewpoint.angle_to(Viewpoint.from_degrees(end, 70))) < limit
    assert found.share > 0.7
    assert (found.cluster, found.alternatives) == (None, ())


def test_two_sides_that_look_alike_are_both_reported():
    found = estimate(fit(video(TURN, symmetry=2)), np.linspace(30, 50, 10), symmetry=2)
    azimuths = sorted(math.degrees(view.azimuth) for view in (found.viewpoint, *found.alternatives))
    assert azimuths == pytest.approx([50, 230], abs=15)
    assert found.share < 0.7


@pytest.mark.parametrize("embedding", ["mds", "laplacian"])
def test_without_angles_each_side_has_its_own_cluster(embedding):
    blind = with_angles_at(video(np.tile(TURN, 2)), [])
    manifold = fit(blind, view_clusters=6, embedding=embedding, embedding_dimensions=3, segment_length=5)
    found = [estimate(manifold, np.linspace(side - 10, side, 5)) for side in (0, 90, 180, 270)]
    assert all(one.viewpoint is None for one in found)
    assert len({one.cluster for one in found}) == 4
    assert manifold.clusters[:24].tolist() == manifold.clusters[24:].tolist()
    assert manifold.clusters[manifold.typical_densities()].tolist() == list(range(6))


@pytest.mark.parametrize("frames", [1, 30])
def test_one_still_or_a_paused_video_teaches_its_one_view(frames):
    views = video([40] * frames)
    manifold = fit(replace(views, descriptors=views.descriptors[[0] * frames]))
    assert np.degrees(estimate(manifold, [40]).viewpoint) == pytest.approx([40, 70], abs=0.01)


def test_segments_never_cross_a_cut_or_a_recordings_end():
    views = video([*range(0, 60, 3), *range(180, 240, 3)], recordings=[0] * 35 + [1] * 5)
    for known in (views, with_angles_at(views, [])):
        assert [len(frames) for frames in known.segments(10)] == [10, 10, 8, 7, 5]


def test_a_patch_holds_every_pass_of_one_recording():
    views = video([5, 15, 365, 5], zenith=75, recordings=[0, 0, 0, 1])
    assert [frames.tolist() for frames in views.patches(math.radians(10))] == [[0, 2], [1], [3]]


def test_a_few_angles_spread_across_a_pause_and_to_the_next_turn():
    views = video([*TURN[:15], *[45] * 20, *TURN[15:], *TURN])
    directions = spread(with_angles_at(views, [0, 50, 80, 110, 139]))
    assert degrees_between(directions, views.directions).max() < 5


def test_angles_spread_along_a_camera_that_turns_back():
    views = video([*TURN[:40], *TURN[40::-1]])
    assert degrees_between(spread(with_angles_at(views, [0, 20, 40, 60, 80])), views.directions).max() < 5


@pytest.mark.parametrize("labelled", [[0, 20], [0, 45], [0, 20, 105], [0, 20, 150]])
def test_a_gap_that_hides_most_of_a_turn_is_not_filled_the_short_way(labelled):
    views = video(np.tile(TURN, 2))
    directions = spread(with_angles_at(views, labelled))
    assert np.nanmax(degrees_between(directions, views.directions)) < 10
    assert not np.isnan(directions[:21]).any()
    assert np.isnan(directions[55:95]).all()
