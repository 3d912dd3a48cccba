import cv2

from vidrec_ros import open_recording
from vidrec_ros.frame import Label
from vidrec_ros.geometry import Box
from vidrec_ros.synthetic import Clip, arc, carton, place
from vidrec_ros.teaching.unposed import scan_unposed
from vidrec_ros.teaching.work import Work


def test_each_box_keeps_the_scale_of_its_own_image(tmp_path):
    shots, scales = list(Clip([place(carton())], arc((0, 90)), 4)), (1, 8, 1, 4)
    for (frame, _), scale in zip(shots, scales, strict=True):
        cv2.imwrite(str(tmp_path / f"{frame.index}.jpg"), cv2.resize(frame.image, None, fx=scale, fy=scale))
    recording = open_recording(tmp_path)
    for (frame, truths), scale in zip(shots, scales, strict=True):
        recording.labels[frame.index] = Label(box=Box(*(scale * value for value in truths[0].box)))
    views = scan_unposed(recording, None, Work()).views
    for view, (frame, truths) in zip(views, shots, strict=True):
        expected = type(view.virtual).on_box(frame, truths[0].box).crop(frame, len(view.image))
        assert cv2.absdiff(view.image, expected).mean() < 10
