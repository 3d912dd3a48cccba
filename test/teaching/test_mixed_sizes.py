from dataclasses import replace

import cv2
from bagwriting import Messages, write_ros2

from vidrec_ros import open_recording
from vidrec_ros.frame import Label
from vidrec_ros.geometry import Box
from vidrec_ros.synthetic import Clip, arc, carton, orbit, place
from vidrec_ros.teaching.masks.by_contrast import masks_by_contrast
from vidrec_ros.teaching.posed import scan_posed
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


def test_with_tf_each_box_is_in_the_pixels_of_its_own_image(tmp_path):
    small = Clip([place(carton())], orbit(2), 40, rate=3)
    large, make, entries, truths = replace(small, size=(480, 360)), Messages(), [], []
    for index in range(small.frames):
        frame, (truth,) = (small if index < 25 else large).render(index)
        stamp, size = frame.stamp_ns, frame.image.shape[1::-1]
        entries += [
            ("/tf", make.tf("base", "optical", frame.fixed_from_camera, stamp), stamp),
            ("/camera_info", make.info(size, frame.camera.matrix, stamp=stamp), stamp),
            ("/image", make.raw(frame.image, stamp=stamp), stamp),
        ]
        truths.append(truth)
    scan = scan_posed(open_recording(write_ros2(tmp_path / "bag", entries)), masks_by_contrast, None, Work())
    assert min(scan.boxes[index].iou(truth.box) for index, truth in enumerate(truths)) > 0.75
