import numpy as np
import pytest

from vidrec_ros.evaluation.calibration import Calibration
from vidrec_ros.frame import ObjectPose
from vidrec_ros.geometry import Box, rigid, rotation_from_vector
from vidrec_ros.objects.symmetry import Symmetry


def test_honest_answers_come_out_as_they_said():
    rng, calibration = np.random.default_rng(0), Calibration()
    truth, deviations = rigid(rotation_from_vector((1, 2, 0)), (0, 0, 1)), np.array([1, 2, 9, 10, 20, 5]) / 1000
    for confidence in rng.uniform(0.3, 1, 10000):
        error = rng.normal(0, deviations)
        pose = rigid(rotation_from_vector(error[3:]) @ truth[:3, :3], truth[:3, 3] + error[:3])
        found = ObjectPose(0, "mug", confidence, Box(0, 0, 1, 1), pose=pose, covariance=np.diag(deviations**2))
        calibration.add(found, rng.random() < confidence, truth, Symmetry())
    said, right, counts = np.transpose(calibration.reliability())
    assert right == pytest.approx(said, abs=0.04)
    assert counts.sum() == 10000
    assert calibration.coverage(0.5) + calibration.coverage(0.95) == pytest.approx((0.5, 0.5, 0.95, 0.95), abs=0.03)
    assert not list(Calibration().lines())
