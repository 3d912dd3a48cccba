import math

import numpy as np
import pytest

from vidrec_ros import VidrecError, open_recording
from vidrec_ros.metrics import pose_error
from vidrec_ros.synthetic import Clip, arc, carton, place, write_bag
from vidrec_ros.teaching.poses.calibration import calibrate, follow

# At one speed round one axis, a late stamp would be the same as a turned object.
CLIP = Clip([place(carton())], arc((0, 60, 80, 170, 200), (70, 45, 65, 40), (0.4, 0.5, 0.4), (0, 40, -30)), 120)


def calibrated(path, **faults):
    recording = open_recording(write_bag(CLIP, path / "bag", **faults))
    return recording, calibrate(recording, follow(recording, np.arange(CLIP.frames)))


def test_sound_tf_is_left_alone(tmp_path):
    _, calibration = calibrated(tmp_path)
    assert calibration.offset == 0
    assert calibration.residual < math.radians(0.1)
    assert "correcting" not in calibration.summary()


@pytest.mark.parametrize(
    "faults", [{"tf_offset_ms": 50}, {"hand_eye_deg": 2}, {"tf_offset_ms": -50, "hand_eye_mm": 5, "hand_eye_deg": 2}]
)
def test_usual_faults_are_measured_and_corrected(faults, tmp_path):
    recording, calibration = calibrated(tmp_path, **faults)
    assert calibration.offset == pytest.approx(faults.get("tf_offset_ms", 0) / 1000, abs=0.01)
    for stamp in recording.stamps[10:-10:20]:
        shift, turn = pose_error(calibration.camera_pose(recording, stamp), CLIP.path(CLIP.progress(stamp)))
        assert shift < 0.007
        assert turn < math.radians(0.8)
    assert "correcting" in calibration.summary()


@pytest.mark.parametrize("faults", [{"hand_eye_deg": 9}, {"hand_eye_mm": 70}])
def test_tf_that_is_far_off_is_refused(faults, tmp_path):
    with pytest.raises(VidrecError, match="TF does not fit the images"):
        calibrated(tmp_path, **faults)
