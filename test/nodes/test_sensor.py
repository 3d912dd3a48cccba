"""What the recognizer remembers of its camera."""

import numpy as np
import pytest
from bagwriting import Messages, picture

from vidrec_ros import Frame, SourceSettings, VidrecError
from vidrec_ros.nodes.sensor import Sensor
from vidrec_ros.recordings.optics import Optics
from vidrec_ros.tf.buffer import TransformBuffer


def test_a_body_frame_gives_no_metric_pose_in_a_frame_whose_tf_is_late_either():
    sensor, optics = Sensor(TransformBuffer()), Optics(SourceSettings(), "/image", "usb_cam")
    sensor.add_infos([Messages(frame_id="usb_cam").info()])
    for pose in (np.eye(4), None):
        with pytest.raises(VidrecError, match="by how it stands"):
            sensor.camera(optics, Frame(picture(), 0, fixed_from_camera=pose))
