"""Refinement against one view, whose mask and depth are true."""

import numpy as np
import pytest
from teaching.true_masks import circling, orbit_and_masks
from things import ball

from vidrec_ros.geometry import invert, rigid
from vidrec_ros.recognition.refinement.optimiser import Surface
from vidrec_ros.teaching.appearance.posed_views import posed_views
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.work import Work


def test_a_round_object_seems_no_nearer_from_between_the_taught_views():
    circled, masks = orbit_and_masks(circling(ball()))
    hull = shape_of(masks)[0]
    fixed_from_object = rigid(np.eye(3), hull.bounds.mean(0))
    views = [view.reframed(invert(fixed_from_object)) for view in posed_views(circled.keyframes, hull, masks, Work())]
    factors = []
    for view in views[::4]:
        viewpoint = view.viewpoint._replace(zenith=view.viewpoint.zenith - np.radians(15))
        true = viewpoint.upright_camera(0.42)
        frame = circling(ball(), path=lambda progress, true=true: fixed_from_object @ invert(true)).render(0)[0]
        factors.append(Surface(view).step(frame, true).pose[2, 3] / true[2, 3])
    assert np.median(factors) == pytest.approx(1, abs=0.005)
