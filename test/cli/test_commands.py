import io
import json

import cv2
import numpy as np
import pytest
import trimesh
from bagwriting import Messages, write_ros2

from vidrec_ros.geometry import invert, pose_from_quaternion, transform
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.synthetic import Clip, arc, can, carton, orbit, place, write_bag, write_labels

SIZE = (160, 120)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Two instances of one class, and one of another."""
    data = tmp_path_factory.mktemp("labelled")
    for name, shape in [("thé vert/1", carton(1)), ("thé vert/2", carton(2)), ("tin/1", can())]:
        clip = Clip([place(shape)], orbit(1, 60), frames=24, size=SIZE)
        write_labels(clip, write_bag(clip, data / name, tf=False).with_suffix(".csv"))
    return data


def names(model):
    return [taught.name for taught in load_model(model).classes]


def test_train_remove_and_add_again(vidrec, labelled, tmp_path):
    model = tmp_path / "m.vidrec"
    assert "thé vert" in vidrec("train", labelled, "-o", model, "--preset", "paper", "-j", 1).out
    assert cv2.imread(f"{model}.png").std() > 10
    assert "cup" in vidrec("remove", model, "cup", "-o", model, fails=True).err
    vidrec("remove", model, "tin", "-o", model)
    assert names(model) == ["thé vert"]
    (tmp_path / "more").mkdir()
    (tmp_path / "more/tin").symlink_to(labelled / "tin")
    vidrec("train", tmp_path / "more", "--add-to", model, "-o", model)
    assert sorted(names(model)) == ["thé vert", "tin"]
    assert (
        "other settings"
        in vidrec("train", labelled, "--add-to", model, "-o", model, "--finder", "search", fails=True).err
    )


def test_a_shown_grasp_survives_adding_and_is_set_aside_where_it_has_no_place(vidrec, labelled, tmp_path, monkeypatch):
    from vidrec_ros.cli import train

    model, teach = tmp_path / "m.vidrec", train.teach
    for name in ("cup", "tin"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).symlink_to(labelled / "tin")
    vidrec("train", tmp_path / "tin", "-o", model, "--preset", "paper", "--class-method", "frames")

    def teach_while_a_grasp_is_shown(*arguments, **options):
        served = load_model(model)
        served.classes[0].grasps["rim"] = np.eye(4)
        save_model(served, model)
        return teach(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(train, "teach", teach_while_a_grasp_is_shown)
        assert not vidrec("train", tmp_path / "cup", "--add-to", model, "-o", model).err
    assert [list(taught.grasps) for taught in load_model(model).classes] == [["rim"], []]

    assert "'rim'; the earlier file is" in vidrec("remove", model, "tin", "-o", model).err
    (tmp_path / "m.earlier-1.vidrec").replace(model)
    (tmp_path / "tin/tin").unlink()
    (tmp_path / "tin/tin").mkdir()
    for name in ("1", "1.csv"):
        (tmp_path / "tin/tin" / name).symlink_to(labelled / "thé vert" / name)
    result = vidrec("train", tmp_path / "tin", "--add-to", model, "--replace", "-o", model)
    assert "shown grasps not carried over: rim" in result.out
    assert "lacks the tin's shown grasp 'rim'" in result.err
    assert [list(taught.grasps) for taught in load_model(model).classes] == [[], []]
    assert list(load_model(tmp_path / "m.earlier-1.vidrec").classes[0].grasps) == ["rim"]


def test_a_camera_that_never_moved_teaches_nothing_and_the_old_model_stays(vidrec, tmp_path):
    bag = write_bag(Clip([place(carton())], arc(30), frames=20, size=SIZE), tmp_path / "data/carton/still")
    (tmp_path / "model").write_text("earlier")
    assert str(bag) in vidrec("train", tmp_path / "data", "-o", tmp_path / "model", "--preset", "paper", fails=True).err
    assert (tmp_path / "model").read_text() == "earlier"
    assert "no: the camera turns by less than 40°" in vidrec("inspect", bag).out


def test_inspect_says_what_a_recording_holds_and_whether_it_can_teach(vidrec, data_folder, labelled, tmp_path):
    text = vidrec("inspect", data_folder / "mug/orbit").out
    assert all(fact in text for fact in ("180 of 320x240 in 6.0 s", "'base_link'", "yes: class, viewpoint and metric"))
    assert "24 frames with angles" in vidrec("inspect", labelled / "tin/1").out
    depth = write_ros2(tmp_path / "bag", [("/depth", Messages().raw(np.ones((48, 64), np.uint16), "16UC1"))])
    text = vidrec("inspect", depth).out
    assert "/depth: 1 x sensor_msgs/msg/Image (16UC1)" in text
    assert "Can teach    no" in text
    assert "No such file" in vidrec("inspect", tmp_path / "missing", fails=True).err


def test_inspect_lists_a_models_classes_and_draws_their_manifolds(vidrec, paper_model_path, tmp_path):
    text = vidrec("inspect", paper_model_path, "-o", tmp_path).out
    assert all(f"Class        {name}: one object" in text for name in ("can", "carton", "mug"))
    pictures = list(tmp_path.glob("*.png"))
    assert len(pictures) >= 3
    assert all(str(picture) in text and cv2.imread(str(picture)).std() > 10 for picture in pictures)


def test_orbit_poses_look_at_the_centre(vidrec):
    text = vidrec("orbit", "--centre", 0.5, -0.1, 0.05, "--distance", 0.3, "--count", 12).out
    poses = [pose_from_quaternion(row[:3], row[3:]) for row in np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)]
    seen = [transform(invert(pose), np.array([0.5, -0.1, 0.05])) for pose in poses]
    assert np.array(seen) == pytest.approx(np.tile([0, 0, 0.3], (12, 1)), abs=1e-4)


def test_evaluate_against_labels_and_tf_and_fail_below_a_bound(vidrec, model_path, carton_bag, tmp_path):
    def figures(*options, fails=False):
        result = vidrec("evaluate", model_path, carton_bag.parents[1], "-o", tmp_path, *options, fails=fails)
        printed[:] = result.out.split()
        return json.loads((tmp_path / "report.json").read_text())["figures"]

    printed = []
    from_labels = figures("--require", "view_within_15deg_%>=95")
    assert (from_labels["frames"], from_labels["recognised_%"]) == (21, 100)
    assert from_labels["scatter_mm"] < 5
    assert figures("--jobs", 1) == from_labels
    raised = ["--truth-frame", "carton_truth", "--truth-offset", 0, 0, 0.1, 0, 0, 90]
    from_tf = figures(*raised, "--require", "position_median_mm<=20", fails=True)
    assert from_tf["view_median_deg"] == from_labels["view_median_deg"]
    assert (from_tf["position_median_mm"], from_tf["rotation_median_deg"]) == pytest.approx((100, 90), abs=15)
    assert printed[:4] == ["graspable_but_wrong_%", "100.0", "graspable_and_right_%", "0.0"]
    assert "add_%" not in from_labels
    assert from_tf["add_%"] == from_tf["projection_%"] == 0
    assert 100 < from_tf["add_median_mm"] < 150
    assert "Failed: position_median_mm is" in (tmp_path / "report.html").read_text()


def test_cross_validation_never_scores_an_instance_that_taught(
    vidrec, paper_model_path, labelled, tmp_path, monkeypatch
):
    from vidrec_ros.teaching import teach

    taught, real = [], teach.teach
    monkeypatch.setattr(
        teach, "teach", lambda data, *rest, **options: taught.append(data) or real(data, *rest, **options)
    )
    vidrec("evaluate", paper_model_path, labelled, "-o", tmp_path, "--folds", 5, "--boxes", "-j", 1)
    assert [[path.name for path in data["thé vert"]] for data in taught] == [["2"], ["1"]]
    report = json.loads((tmp_path / "report.json").read_text())
    assert list(report["recordings"]) == ["thé vert/1", "thé vert/2"]
    assert report["figures"]["frames"] == 30


@pytest.mark.parametrize("kind", ["ply", "glb"])
def test_inspect_exports_each_classes_mesh_in_metres(vidrec, model_path, teaching_clips, tmp_path, kind):
    assert "Verdict      good" in vidrec("inspect", model_path, "-o", tmp_path, "--meshes", kind).out
    for name, clip in teaching_clips.items():
        mesh = trimesh.load(tmp_path / f"default-{name}.{kind}", force="mesh")
        assert mesh.extents == pytest.approx(clip.objects[0].shape.size, abs=0.004)
        assert mesh.volume > 0
        assert mesh.visual.vertex_colors[:, :3].std() > 20
