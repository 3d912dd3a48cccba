import io

import numpy as np
import pytest

from vidrec_ros.geometry import Viewpoint, pose_from_quaternion

CENTRE = np.array([0.5, 0.0, 0.05])


def poses(vidrec, *options):
    table = np.loadtxt(io.StringIO(vidrec("orbit", "--centre", *CENTRE, *options).out), delimiter=",", skiprows=1)
    return np.array([pose_from_quaternion(row[:3], row[3:]) for row in table])


def test_it_sweeps_to_and_fro_within_the_limits(vidrec):
    cameras = poses(vidrec, "--azimuth", 100, 250, "--zenith", 20, 60, "--count", 31)
    azimuths, zeniths = np.degrees([Viewpoint.from_direction(pose[:3, 3] - CENTRE) for pose in cameras]).T
    assert azimuths[::10] == pytest.approx([100, 250, 100, 250], abs=0.01)
    assert np.abs(np.diff(azimuths)) == pytest.approx([15] * 30, abs=0.01)
    assert zeniths == pytest.approx(np.linspace(60, 20, 31), abs=0.01)


def test_the_tools_poses_are_within_reach_and_put_the_camera_on_the_orbit(vidrec):
    mounting = (0.05, 0.0, -0.1, 0.0, 0.0, 0.6, 0.8)
    tools = poses(vidrec, "--camera-in-tool", *mounting, "--reach", 0.3, 0.65, "--base", 0, 0, 0.2)
    reaches = np.linalg.norm(tools[:, :3, 3] - (0, 0, 0.2), axis=1)
    assert len(np.unique(tools, axis=0)) == 24
    assert 0.2999 < reaches.min() < reaches.max() < 0.6501
    ahead = tools @ pose_from_quaternion(mounting[:3], mounting[3:]) @ (0, 0, 0.4, 1)
    assert ahead[:, :3] == pytest.approx(np.tile(CENTRE, (24, 1)), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--reach", 0, 0.05], "within reach"),
        (["--reach", 0.8, 0.2], "the smaller first"),
        (["--azimuth", 90, -90], "rises"),
        (["--zenith", 60, 20], "--zenith"),
        (["--camera-in-tool", 0, 0, 0, 0, 0, 0, 0], "quaternion"),
    ],
)
def test_limits_that_cannot_be_met_are_refused(vidrec, options, words):
    assert words in vidrec("orbit", "--centre", *CENTRE, *options, fails=True).err
