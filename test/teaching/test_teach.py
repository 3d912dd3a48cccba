"""Recordings as users make them, to models that work or to a refusal."""

import math
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import assert_placed, pairs, watch

from vidrec_ros import Recognizer, VidrecError, load_model, open_recording, remove_classes, teach
from vidrec_ros.errors import Cancelled
from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Label
from vidrec_ros.geometry import Box, about_z, invert, rigid, rotation_from_vector
from vidrec_ros.synthetic import Clip, Placed, arc, can, carton, mug, orbit, place, write_bag, write_labels
from vidrec_ros.teaching.masks.segmenter import loosened
from vidrec_ros.teaching.unposed import scan_unposed
from vidrec_ros.teaching.work import Work


def seen_from(azimuth, shape, zenith=60):
    return Clip([place(shape)], arc((azimuth, azimuth + 4), zenith), 3, room=8)


def test_size_origin_symmetry_and_masks_come_from_tf_alone(model_path, teaching_clips):
    classes = load_model(model_path).classes
    assert [taught.name for taught in classes] == list(teaching_clips)
    for taught in classes:
        clip = teaching_clips[taught.name]
        assert taught.size == pytest.approx(clip.objects[0].shape.size, abs=0.004)  # a pixel is 1.4 mm
        assert taught.verdict == "good"
        assert (taught.instances, str(taught.symmetry)) == (1, "round about z" if taught.name == "can" else "")
        for view in taught.views[::12]:
            frame, [truth] = clip.render(view.frame)
            assert math.dist(invert(view.pose)[:3, 3], invert(truth.pose)[:3, 3]) < 0.008
            shown = replace(frame, image=truth.mask.astype(np.uint8))
            mask = view.virtual_at(truth.pose).crop(shown, len(view.mask))
            assert (mask & view.mask).sum() > 0.8 * (mask | view.mask).sum()  # so no fingers, and no table


def test_hand_guided_arcs_at_different_headings_make_one_object(tmp_path):
    away = rigid(rotation_from_vector([0, 0.9, 0]))
    guided = arc((-75, -75, -40, -20, -20, 10, 45, 45, 75), (62, 55, 64, 58), (0.44, 0.4, 0.45), (-8, 10, 0))

    def path(progress):
        return guided(max(0, progress * 1.1 - 0.1)) @ (away if progress < 0.05 else np.eye(4))

    class Shaky(Clip):
        def render(self, index):
            frame, truths = super().render(index)
            return replace(frame, image=cv2.blur(frame.image, (7, 1))) if index % 5 == 3 else frame, truths

    for number, heading in enumerate((0, -110)):
        write_bag(Shaky([place(carton(), heading_deg=heading)], path, 130, room=number), tmp_path / "box" / str(number))
    model, report = teach(tmp_path, jobs=2)
    assert (model.classes[0].instances, model.classes[0].verdict) == (1, "good")
    assert "missing high views" in report.text
    assert "azimuth 225°" in report.text
    for azimuth in (-50, 160):
        matched = pairs(
            [
                (f, [replace(t[0], class_name="box")], o)
                for f, t, o in watch(Recognizer(model), seen_from(azimuth, carton()))
            ],
            "box",
        )
        assert_placed(matched, 6, 25)


def test_a_short_arc_teaches_a_doubtful_class_that_is_found_but_not_graspable(tmp_path):
    write_bag(Clip([place(carton())], arc((-35, 35)), 20), tmp_path / "carton/arc")
    model, report = teach(tmp_path, jobs=2)
    assert model.classes[0].verdict == "doubtful"
    assert re.search(r"nearest to x\) is not known, by \d+ mm; record it from azimuth", report.text)
    for _, found in pairs(watch(Recognizer(model), seen_from(10, carton())), "carton"):
        assert (found.pose is None, found.doubtful_class, found.graspable) == (False, True, False)


def test_without_tf_a_box_on_something_else_is_not_ignored(tmp_path):
    write_bag(Clip([place(carton())], orbit(1, 60), 24), tmp_path / "carton/video", tf=False)
    with pytest.raises(VidrecError, match="not what its boxes hold"):
        teach(tmp_path, boxes={"carton": {5: Box(10, 10, 40, 40)}})


def test_without_tf_one_loose_box_picks_the_object_beside_the_one_in_the_middle(model_path, tmp_path):
    clip = Clip([place(mug(), 0.02, 0.13), place(carton())], arc((-50, 50), 55, 0.55), 12, size=(480, 360))
    recording = open_recording(write_bag(clip, tmp_path / "video", tf=False))
    true_boxes = [truths[0].box for _, truths in clip]
    recording.labels[4] = Label(box=loosened(true_boxes[4]))
    scan = scan_unposed(recording, Network.from_model(load_model(model_path)), Work())
    assert [view.frame for view in scan.views] == list(range(12))
    assert all(box.contains(scan.boxes[index].centre) for index, box in enumerate(true_boxes))
    assert np.median([scan.boxes[index].iou(box) for index, box in enumerate(true_boxes)]) > 0.85


def test_arcs_that_share_no_view_are_refused(tmp_path):
    for number, heading in enumerate((0, 180)):
        write_bag(Clip([place(carton(), heading_deg=heading)], arc((-35, 35)), 40), tmp_path / "box" / str(number))
    with pytest.raises(VidrecError, match=r"box/1: cannot be aligned to 0"):
        teach(tmp_path, jobs=2)


def test_a_turntable_with_a_front_and_a_grasp(tmp_path):
    turning = Placed(mug(), lambda t: place(mug()).pose @ about_z(1 + t * math.tau))
    write_bag(Clip([turning], arc(0, 60), 110, room=3), tmp_path / "mug/turn", object_frame="table")
    (tmp_path / "mug/object.yaml").write_text(
        "object_frame: table\nfront_azimuth_deg: 90\ngrasps:\n  top: {position: [0, 0, 0.1], rpy_deg: [180, 0, 0]}\n"
    )
    model, _ = teach(tmp_path, jobs=2)
    assert model.classes[0].grasps["top"][2] == pytest.approx([0, 0, -1, 0.1])
    matched = pairs(watch(Recognizer(model), seen_from(50, mug())), "mug")
    assert_placed([(replace(truth, pose=truth.pose @ about_z(math.pi / 2)), found) for truth, found in matched], 6, 20)


def test_labels_without_tf_teach_viewpoints_and_no_metric_pose(tmp_path):
    clip = Clip([place(carton())], orbit(1, 60), 36)
    write_labels(clip, write_bag(clip, tmp_path / "carton/video", tf=False).with_suffix(".csv"))
    model, report = teach(tmp_path)
    assert "no metric pose" in report.text
    assert report.sheet.std() > 10
    for truth, found in pairs(watch(Recognizer(model), seen_from(205, carton())), "carton"):
        assert found.viewpoint.angle_to(truth.viewpoint) < math.radians(10)
        assert found.pose is None


def test_a_class_is_removed_and_added_without_the_other_recordings(model_path, tmp_path):
    fewer = remove_classes(load_model(model_path), ["can", "mug"])
    clip = Clip([place(mug())], orbit(1, 60), 36)
    write_labels(clip, write_bag(clip, tmp_path / "mug/video", tf=False).with_suffix(".csv"))
    more, _ = teach(tmp_path, base=fewer)
    assert not any(objects for *_, objects in watch(Recognizer(fewer), seen_from(40, mug())))
    assert len(pairs(watch(Recognizer(more), seen_from(40, mug())), "mug")) == 3
    assert_placed(pairs(watch(Recognizer(more), seen_from(40, carton())), "carton"))
    with pytest.raises(VidrecError, match="already has the class 'mug'"):
        teach(tmp_path, base=more)


@pytest.mark.parametrize(
    ("clip", "tf", "reason"),
    [
        (Clip([], orbit(1), 60), True, "no object can be isolated"),
        (
            Clip([place(can())], lambda t: arc(0)(0) @ rigid(rotation_from_vector([0, t - 0.5, 0])), 30),
            True,
            "no object",
        ),
        (Clip([place(can())], arc((0, 10)), 20), True, "turns by less than 40°"),
        (Clip([place(can())], arc(0), 20), False, "never changes"),
    ],
    ids=["empty table", "panning", "short arc", "still"],
)
def test_a_recording_that_cannot_teach_is_refused_with_the_reason(clip, tf, reason, tmp_path):
    write_bag(clip, tmp_path / "thing/bag", tf=tf)
    with pytest.raises(VidrecError, match=f"thing/bag: .*{reason}"):
        teach(tmp_path)


def test_progress_rises_and_can_cancel(data_folder):
    shares = []

    def progress(share, step):
        shares.append(share)
        if share > 0.03:
            raise Cancelled("stop")

    with pytest.raises(Cancelled):
        teach(data_folder, jobs=2, progress=progress)
    assert shares == sorted(shares)
    assert shares[-1] < 0.2


def test_missing_weights_are_explained(data_folder, tmp_path):
    with pytest.raises(VidrecError, match=r"model\.safetensors"):
        teach(data_folder, weights=tmp_path)
