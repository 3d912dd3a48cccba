import math

import numpy as np
import pytest

from vidrec_ros import metrics
from vidrec_ros.geometry import Viewpoint, about_z, rigid
from vidrec_ros.objects.symmetry import Symmetry

view = Viewpoint.from_degrees


@pytest.mark.parametrize(
    ("found", "truth", "symmetry", "degrees"),
    [
        ((359, 90), (2, 90), 1, 3),
        ((0, 5), (180, 5), 1, 10),
        ((185, 90), (0, 90), 1, 175),
        ((185, 90), (0, 90), 2, 5),
        ((123, 50), (7, 60), 0, 10),
    ],
)
def test_view_error(found, truth, symmetry, degrees):
    assert math.degrees(Symmetry.about_z(symmetry).view_error(view(*found), view(*truth))) == pytest.approx(degrees)


def test_scatter_is_the_deviation_from_the_mean_pose():
    poses = [rigid(about_z(math.pi + sign * 0.1)[:3, :3], (1, 2, 3 + sign * 0.002)) for sign in (1, -1)]
    assert metrics.scatter(poses) == pytest.approx((0.002, 0.1))
    assert metrics.pose_error(poses[0], np.eye(4)) == pytest.approx((math.hypot(1, 2, 3.002), math.pi - 0.1))


def test_bins():
    assert [metrics.azimuth_bin(view(azimuth, 60)) for azimuth in (338, 22, 23, 180, 337)] == [0, 0, 1, 4, 7]
    assert [metrics.zenith_bin(view(0, zenith)) for zenith in (0, 22.5, 45, 67, 90, 120)] == [0, 1, 2, 2, 3, 3]
