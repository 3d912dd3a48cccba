import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from bagwriting import PERIOD_NS, START_NS, Messages, picture, write_ros2

from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation import figures
from vidrec_ros.evaluation.cases import Scored, score_frame
from vidrec_ros.evaluation.html_report import summarise, write_report
from vidrec_ros.evaluation.replay import Replay
from vidrec_ros.evaluation.runs import Evaluation
from vidrec_ros.evaluation.surfaces import Surface
from vidrec_ros.evaluation.truth import Truth, TruthFrame, classes_by_obj_id, read_truth
from vidrec_ros.frame import Lack, ObjectPose, Withheld
from vidrec_ros.geometry import Box, Viewpoint, invert, rigid
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.recordings import open_recording

view = Viewpoint.from_degrees
HERE, THERE = Box(0, 0, 20, 20), Box(40, 20, 20, 20)
TAUGHT = {"mug": Symmetry(), "can": Symmetry.about_z(0)}
MUG = Truth("mug", view(10, 60), HERE, view(10, 60).upright_camera(0.5))
OWN_FRAMES = ("left/recognizer/mug_3", "left/recognizer/mug_slot0")


def answer(name="mug", box=HERE, azimuth=10, distance=0.5, confidence=0.9):
    seen = view(azimuth, 60)
    pose = seen.upright_camera(distance)
    return ObjectPose(0, name, confidence, box, viewpoint=seen, pose=pose, size=np.ones(3), withheld=None)


@pytest.fixture
def replay(tmp_path):
    """Four frames that circle a marker at the origin. In the last the camera looks away."""
    make, entries = Messages(), []
    for index in range(4):
        stamp, away = START_NS + index * PERIOD_NS, rigid(np.eye(3), (index == 3, 0, 0))
        camera = invert(view(10 * index, 60).upright_camera(0.5)) @ away
        entries += [("/tf", make.tf("base", "optical", camera, stamp)), ("/image", make.raw(picture(), stamp=stamp))]
    entries += [("/tf_static", make.tf("base", child, np.eye(4))) for child in ("marker", *OWN_FRAMES)]
    recording = open_recording(write_ros2(tmp_path / "bag", [*entries, ("/camera_info", make.info())]))
    cameras = {frame.index: frame.camera for frame in recording.frames()}
    return Replay(recording, {index: [] for index in range(4)}, cameras, dict.fromkeys(cameras, Box(0, 0, 64, 48)))


def test_whether_the_truth_is_in_view_depends_on_each_frames_own_size(replay):
    replay.bounds[1] = Box(0, 0, 16, 16)
    truths = read_truth(replay, "mug", TruthFrame("marker"))
    assert [truths[index][0].hidden for index in range(3)] == [False, True, False]


def scored(replay, truths, answers, name="mug/bag"):
    replay.objects = dict(enumerate(answers))
    return Scored(name, replay, [score_frame(index, truths, found, TAUGHT) for index, found in enumerate(answers)])


@pytest.mark.parametrize(
    ("truths", "answers", "found", "phantoms"),
    [
        ([MUG], [answer()], [True], 0),
        ([MUG], [answer(box=THERE)], [False], 1),
        ([MUG], [answer(), answer()], [True], 1),
        ([MUG, replace(MUG, box=THERE)], [answer(box=THERE), answer()], [True, True], 0),
        ([Truth("mug")], [answer(box=THERE)], [True], 0),
        ([replace(MUG, hidden=True)], [answer(box=THERE)], [], 0),
        ([replace(MUG, hidden=True, box=THERE), MUG], [answer()], [True], 0),
        ([MUG, replace(MUG, pose=answer(distance=0.6).pose)], [answer(distance=0.6)], [False, True], 0),
        ([replace(MUG, target=False, small=True)], [answer()], [], 0),
        ([replace(MUG, class_name="untaught")], [answer()], [], 1),
    ],
)
def test_answers_are_paired_with_the_truth(truths, answers, found, phantoms):
    frame = score_frame(0, truths, answers, TAUGHT)
    assert [case.found is not None for case in frame.targets + frame.bystanders] == found
    assert len(frame.phantoms) == phantoms


def test_figures_and_tables_of_known_answers(replay):
    result = scored(replay, [MUG], [[answer()], [answer(distance=0.53)], [answer(azimuth=190)], [answer("can")]])
    assert figures.overall([result]) == pytest.approx(
        {
            "graspable_but_wrong_%": 75,
            "graspable_and_right_%": 25,
            "frames": 4,
            "recognised_%": 75,
            "view_within_15deg_%": 50,
            "view_median_deg": 60,
            "azimuth_bin_%": 50,
            "zenith_bin_%": 75,
            "position_median_mm": 15,
            "rotation_median_deg": 90,
            "pose_within_20mm_10deg_%": 25,
            "frames_with_phantom_%": 25,
        },
        abs=1e-4,
    )
    tables = figures.confusions(result.targets)
    assert tables["class"] == {"names": ["can", "mug"], "counts": [[0, 0, 0], [1, 3, 0]]}
    assert tables["azimuth"]["counts"][0] == [2, 0, 0, 0, 1, 0, 0, 0, 1]
    assert tables["zenith"]["counts"][2] == [0, 0, 3, 0, 1]


CAN = replace(MUG, class_name="can")
AMBIGUOUS = Withheld(Lack.AMBIGUOUS, "several poses fit")
FAR = replace(MUG, box=THERE, pose=answer(distance=0.7).pose)


@pytest.mark.parametrize(
    ("truths", "answers", "wrong", "right"),
    [
        ([MUG], [answer(distance=0.519, azimuth=19)], 0, 100),
        ([MUG], [answer(distance=0.521)], 100, 0),
        ([MUG], [answer(azimuth=21)], 100, 0),
        ([CAN], [answer("can", azimuth=190)], 0, 100),
        ([MUG], [answer(), answer("can", THERE)], 50, 100),
        ([MUG], [replace(answer(distance=0.6), withheld=AMBIGUOUS)], 0, 0),
        ([MUG], [replace(answer(), withheld=AMBIGUOUS)], 0, 0),
        ([MUG, replace(FAR, hidden=True)], [answer(box=THERE, distance=0.7)], 0, 0),
        ([MUG, replace(FAR, hidden=True)], [answer(box=THERE, distance=0.8)], 100, 0),
        ([MUG, Truth("can", target=False)], [answer(), answer("can", THERE)], 0, 100),
        ([Truth("nothing")], [answer()], 100, None),
        ([Truth("mug")], [answer(), answer("can")], None, None),
    ],
)
def test_graspable_poses_are_judged_where_the_truth_allows(replay, truths, answers, wrong, right):
    found = figures.overall([scored(replay, truths, [answers])])
    assert (found.get("graspable_but_wrong_%"), found.get("graspable_and_right_%")) == (wrong, right)


def test_add_and_projection_count_a_miss_as_a_failure(replay):
    truth = replace(MUG, surface=Surface(0.05 * np.eye(3), 0.1, Symmetry()), camera=replay.cameras[0])
    found = figures.overall([scored(replay, [truth], [[answer()], [answer(distance=0.53)], []])])
    assert (found["add_%"], found["add_median_mm"], found["projection_%"]) == pytest.approx((100 / 3, 30, 200 / 3))


def test_two_classes_may_not_mean_one_object():
    assert classes_by_obj_id(["cat_6", "mug", "obj_000009"]) == {6: "cat_6", 9: "obj_000009"}
    with pytest.raises(VidrecError, match="both mean obj_id 6"):
        classes_by_obj_id(["cat_6", "000006"])


def test_a_symmetry_excuses_azimuth_in_its_own_figure_only(replay):
    found = figures.overall([scored(replay, [replace(MUG, class_name="can")], [[answer("can", azimuth=190)]])])
    assert (found["view_within_15deg_%"], found["view_within_15deg_by_symmetry_%"]) == (0, 100)


def test_without_truth_scatter_is_measured_in_the_fixed_frame(replay):
    truths = read_truth(replay, "mug")[0]
    still = figures.overall([scored(replay, truths, [[answer(azimuth=azimuth)] for azimuth in (0, 10, 20)])])
    assert (still["scatter_mm"], still["scatter_deg"]) == pytest.approx((0, 0), abs=1e-3)
    assert "view_median_deg" not in still
    drifting = figures.overall([scored(replay, truths, [[answer(azimuth=0)], [answer(azimuth=14)]])])
    assert drifting["scatter_deg"] == pytest.approx(2)


def test_truth_from_a_marker_with_an_offset_and_labels_win(replay, tmp_path):
    (tmp_path / "bag.csv").write_text("frame,azimuth_deg,zenith_deg\n1,77,50\n")
    offset = rigid(np.diag([-1, -1, 1]), (0, 0, 0.02))
    truths = read_truth(replay, "mug", TruthFrame("marker", offset))
    assert truths[2][0].pose == pytest.approx(view(20, 60).upright_camera(0.5) @ offset)
    assert [math.degrees(truths[index][0].viewpoint.azimuth) for index in (1, 2)] == pytest.approx([77, 200])
    assert [truths[index][0].hidden for index in range(4)] == [False, False, False, True]


def test_a_class_in_the_labels_is_matched_whatever_its_letter_case_and_spaces(replay, tmp_path):
    (tmp_path / "bag.csv").write_text("frame,class\n0,Thé\u00a0vert\n1,\n2,CAN\n3,Jug\n", encoding="utf-8")
    truths = read_truth(replay, "Mug", taught=["thé vert", "mug", "CAN", "can"])
    assert [truths[index][0].class_name for index in range(4)] == ["thé vert", "mug", "CAN", "Jug"]


@pytest.mark.parametrize(("frame", "cause"), [*((it, "own output") for it in OWN_FRAMES), ("tag", "no link .* 'tag'")])
def test_our_own_output_or_a_missing_frame_is_no_truth(frame, cause, replay):
    with pytest.raises(VidrecError, match=cause):
        read_truth(replay, "cup", TruthFrame(frame))


def test_requirements():
    def shortfall(text):
        return figures.Requirement.parse(text).shortfall({"recognised_%": 95.0, "position_median_mm": math.inf})

    assert shortfall("recognised_% >= 95") is None
    assert shortfall("recognised_%>=95.5") == "recognised_% is 95, not >= 95.5"
    assert "is inf" in shortfall("position_median_mm<=10")
    assert "could not be measured" in shortfall("scatter_mm<=3")
    for text in ("recognised_%", "accuracy>=1"):
        with pytest.raises(VidrecError, match="recognised_%"):
            shortfall(text)


def test_the_report_is_strict_json_and_a_page_in_which_names_stay_text(replay, tmp_path):
    evaluation = Evaluation([scored(replay, [MUG], [[answer("can")], []], name="<b>mug</b>/bag")], seconds=1)
    write_report(tmp_path, evaluation, summarise(evaluation) | {"settings": {"window": 1}})
    assert json.loads((tmp_path / "report.json").read_text())["figures"]["position_median_mm"] is None
    page = (tmp_path / "report.html").read_text()
    assert re.findall("<code>(.*?)</code>", page)[:2] == ["graspable_but_wrong_%", "graspable_and_right_%"]
    assert "<b>mug" not in page
    assert page.index("&lt;b&gt;mug&lt;/b&gt;/bag, frame 0: phantom can") < page.index("frame 1: mug was missed")
    assert page.count("src=") == page.count('src="data:image/') == 8
