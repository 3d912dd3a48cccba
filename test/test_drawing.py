import numpy as np

from vidrec_ros.drawing import DOUBTFUL, SURE, annotate, letterbox
from vidrec_ros.frame import Frame, Lack, ObjectPose, Tracks, Withheld
from vidrec_ros.geometry import Box, Camera, Viewpoint

FRAME = Frame(np.zeros((480, 640, 3), np.uint8), 0, camera=Camera.nominal(640, 480))


def test_box_points_and_axes_are_drawn_where_they_belong_on_a_copy():
    side = Viewpoint.from_degrees(270, 90)  # +x points right, and +z up
    tracks = Tracks(np.array([0]), np.array([[30, 400]], np.float32), np.array([0]))
    for metric in ({}, {"pose": side.upright_camera(0.5), "size": np.full(3, 0.1)}):
        found = ObjectPose(0, "thé", 0.9, Box(220, 140, 200, 200), viewpoint=side, withheld=None, **metric)
        image = annotate(FRAME, [found], tracks)
        assert tuple(image[340, 300]) == SURE
        assert (image[240, 370].argmax(), image[190, 320].argmax()) == (2, 0)
        assert image[400, 30].all()
    assert not FRAME.image.any()


def test_a_withheld_pose_has_its_outline_and_its_reason_beneath_it():
    side, outline = Viewpoint.from_degrees(270, 90), np.array([[240, 160], [400, 160], [400, 320], [240, 320]])
    metric = {"viewpoint": side, "pose": side.upright_camera(0.5), "size": np.full(3, 0.1), "outline": outline}
    graspable, withheld = (
        annotate(FRAME, [ObjectPose(0, "tea", 0.9, Box(220, 140, 200, 200), withheld=why, **metric)])
        for why in (None, Withheld(Lack.UNCERTAIN, "it may be 30 mm off; come closer"))
    )
    assert graspable[320, 260].argmax() == 1
    assert withheld[320, 260].argmax() == 2
    assert not graspable[345:360].any()
    assert (withheld[345:360] == DOUBTFUL).all(2).any()


def test_letterbox_keeps_the_shape():
    boxed = letterbox(np.full((200, 100, 3), 9, np.uint8), 80, 40)
    assert boxed.shape == (40, 80, 3)
    assert np.flatnonzero(boxed[0, :, 0]).tolist() == list(range(30, 50))
