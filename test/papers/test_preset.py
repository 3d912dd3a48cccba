"""The published methods, through `teach` and `Recognizer`."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from vidrec_ros.cli.main import main
from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Box
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.recognition.recognizer import Recognizer
from vidrec_ros.settings import PRESETS, RecognizerSettings, TeachSettings, TrackerSettings
from vidrec_ros.synthetic import Clip, arc, car, carton, place, write_bag, write_labels
from vidrec_ros.teaching.teach import teach

PAPER = PRESETS["paper"]
SHAPES = {"car": car(), "carton": carton()}
FRAMES, STEP_DEG = 49, 7.5


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """One turn round each object, with angles and boxes, and without TF."""
    folder = tmp_path_factory.mktemp("labelled")
    for room, (name, shape) in enumerate(SHAPES.items()):
        clip = Clip([place(shape)], arc((0, 360)), frames=FRAMES, room=room)
        write_labels(clip, write_bag(clip, folder / name / "turn", tf=False).with_suffix(".csv"))
    return folder


@pytest.fixture(scope="module")
def shots():
    """By class: frames and their truth, in another room."""
    clips = {name: Clip([place(shape)], arc((110, 135), 62, 0.45), frames=11, room=7) for name, shape in SHAPES.items()}
    return {name: [(replace(f, fixed_from_camera=None), truth) for f, [truth] in clip] for name, clip in clips.items()}


@pytest.fixture(scope="module")
def model(labelled):
    return teach(labelled, PAPER)[0]


def last_answer(recognizer, frames, *, hinted=False):
    recognizer.reset()
    [found] = [recognizer.process(frame, hints=[truth.box] * hinted) for frame, truth in frames][-1]
    return found


def degrees_off(found, frames):
    return math.degrees(found.viewpoint.angle_to(frames[-1][1].viewpoint))


def only_the_carton(labelled, folder):
    (folder / "carton").mkdir()
    (folder / "carton/turn").symlink_to(labelled / "carton/turn")
    return folder


@pytest.mark.parametrize(
    "choices",
    [
        {"representation": "intensity", "class_method": "frames", "classifier": "forest", "patch_deg": 20.0},
        {"representation": "sift", "class_method": "accumulated", "point_descriptor": "sift", "classifier": "svm"},
        {"representation": "edges", "class_method": "manifold-of-bags", "viewpoint_method": "nearest"},
        {"class_method": "bag-of-manifolds", "histogram_match": "correlation", "segment_length": 5},
        {"finder": "search", "representation": "learned", "point_descriptor": "learned", "class_method": "combined"},
    ],
    ids=lambda choices: choices["class_method"],
)
def test_every_choice_of_parts_names_and_orients_both_objects(labelled, shots, choices, tmp_path):
    save_model(teach(labelled, replace(PAPER, **choices))[0], tmp_path / "model")
    recognizer = Recognizer(load_model(tmp_path / "model"))
    for name, frames in shots.items():
        found = last_answer(recognizer, frames, hinted=True)
        assert found.class_name == name
        assert degrees_off(found, frames) < 15


def test_without_hints_the_object_near_the_centre_is_found_and_keeps_its_id(model, shots):
    for name, frames in shots.items():
        found = last_answer(Recognizer(model), frames)
        assert (found.class_name, found.track_id, found.accepted, found.pose) == (name, 0, True, None)
        assert found.box.iou(frames[-1][1].box) > 0.7
        assert degrees_off(found, frames) < 10


def test_an_empty_table_gives_nothing_and_a_hint_on_it_is_flagged(model):
    for frame in (Clip([], arc(0), room=7).render(0)[0], Frame(np.zeros((240, 320, 3), np.uint8), 0)):
        assert Recognizer(model).process(frame) == []
        [found] = Recognizer(model).process(frame, hints=[Box(100, 80, 90, 70), Box(900, 0, 50, 50)])
        assert not found.accepted


def test_with_a_window_of_one_earlier_frames_change_nothing(model, shots):
    recognizer = Recognizer(model, RecognizerSettings(window=1))
    alone, after = (last_answer(recognizer, frames) for frames in (shots["car"][-1:], shots["car"][-3:]))
    assert (alone.confidence, alone.viewpoint, alone.box) == (after.confidence, after.viewpoint, after.box)


def test_descriptors_from_the_tracker_give_the_same_answer(model, shots):
    trackers = TrackerSettings(), TrackerSettings(track_descriptor="gradients")
    own, given = (last_answer(Recognizer(model, tracker=tracker), shots["car"]) for tracker in trackers)
    assert given.confidence == pytest.approx(own.confidence, abs=1e-3)


def test_without_labels_clusters_are_reported_and_a_few_angles_then_spread(labelled, shots, tmp_path, capsys):
    data, frames = only_the_carton(labelled, tmp_path), shots["carton"]
    blind = teach(data, PAPER)[0]
    found = last_answer(Recognizer(blind), frames)
    assert (found.class_name, found.viewpoint) == ("carton", None)
    shown = int(blind.classes[0].parts["samples"]["captions"][found.view_cluster].removeprefix("turn, frame "))
    assert STEP_DEG * shown == pytest.approx(122, abs=25)

    blind.classes[0].name = r"a/$\b$"
    save_model(blind, tmp_path / "blind.vidrec")
    assert main(["inspect", str(tmp_path / "blind.vidrec")]) == 0
    assert str(sheet := tmp_path / "blind-a%2F$%5Cb$-sheet.png") in capsys.readouterr().out
    assert cv2.imread(str(sheet)).std() > 10

    rows = [f"{frame},{STEP_DEG * frame},60" for frame in range(0, FRAMES, 12)]
    (data / "carton/turn.csv").write_text("\n".join(["frame,azimuth_deg,zenith_deg", *rows]))
    found = last_answer(Recognizer(teach(data, PAPER)[0]), frames)
    assert found.view_cluster is None
    assert degrees_off(found, frames) < 10


def test_the_default_preset_recovers_angles_without_labels(labelled, shots, tmp_path):
    found = last_answer(Recognizer(teach(only_the_carton(labelled, tmp_path))[0]), shots["carton"])
    assert (found.class_name, found.view_cluster, found.pose) == ("carton", None, None)
    assert degrees_off(found, shots["carton"]) < 10


def test_the_default_preset_still_reports_clusters_if_asked(labelled, shots, tmp_path):
    model = teach(only_the_carton(labelled, tmp_path), TeachSettings(viewpoint_method="parzen"))[0]
    found = last_answer(Recognizer(model), shots["carton"])
    assert (found.class_name, found.viewpoint, found.pose) == ("carton", None, None)
    assert found.view_cluster == 1  # the second fifth of the turn


def test_a_default_model_is_drawn_from_its_views(model_path, tmp_path):
    assert main(["inspect", str(model_path), "-o", str(tmp_path)]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"default-{name}-manifold.png" for name in ("can", "carton", "mug")
    ]


def test_an_object_without_corners_is_refused_with_the_reason(tmp_path):
    (folder := tmp_path / "blank/stills").mkdir(parents=True)
    cv2.imwrite(str(folder / "0.png"), np.full((120, 160, 3), 128, np.uint8))
    folder.with_suffix(".csv").write_text("frame,azimuth_deg,zenith_deg,x,y,width,height\n0,0,60,40,30,80,60")
    with pytest.raises(VidrecError, match="no corners"):
        teach(tmp_path, PAPER)
