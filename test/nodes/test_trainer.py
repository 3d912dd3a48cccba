"""The train action, on one trainer beside one recognizer."""

import shutil
import signal
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from action_msgs.msg import GoalStatus
from nodes.camera import Camera
from vidrec_ros.action import Train
from vidrec_ros.msg import Box

from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.synthetic import Clip, arc, can, mug, orbit, place, write_bag, write_labels
from vidrec_ros.teaching.masks.segmenter import loosened


@pytest.fixture(scope="module")
def site(shared_rig, data_folder, carton_bag, paper_model_path, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    data, models = root / "data", root / "models"
    shutil.copytree(carton_bag.parent, data / "one" / "carton")
    models.mkdir()
    shutil.copy(paper_model_path, models / "earlier.vidrec")
    trainer = shared_rig.start("trainer", data_folders=[str(data), str(data_folder)], model_folder=models)
    return SimpleNamespace(root=root, data=data, models=models, trainer=trainer, earlier=paper_model_path.read_bytes())


def train(rig, **goal):
    return rig.act(Train, "train", **{"preset": "paper", "model": "new.vidrec", **goal})


def start_overwriting(rig, data_folder):
    feedback = []
    handle = rig.send(Train, "train", feedback, data=str(data_folder), model="earlier.vidrec", preset="paper")
    rig.until(lambda: feedback)
    return handle


def test_a_model_is_taught_and_loaded_into_a_recognizer(shared_rig, site, carton_clip, teaching_clips):
    shared_rig.start("recognizer", model_folder=site.models, own_tracker=True)
    shared_rig.says("recognizer", "no model")
    feedback = []
    goal = {"data": "one", "model": "live.vidrec", "preset": "paper", "settings": ["segment_length=8"], "load": True}
    result = shared_rig.result(shared_rig.send(Train, "train", feedback, **goal).get_result_async()).result

    assert result.success, result.message
    assert (result.classes, result.model) == (["carton"], str(site.models / "live.vidrec"))
    assert "carton" in result.report
    assert (site.models / "live.vidrec.png").is_file()
    assert load_model(result.model).settings.segment_length == 8
    shares = [message.progress for message in feedback]
    assert len(shares) > 1
    assert shares == sorted(shares)
    assert Camera(shared_rig, carton_clip).plug_in().until().objects[0].class_name == "carton"

    clip = replace(teaching_clips["mug"], frames=20, path=arc((0, 40)))
    write_labels(clip, write_bag(clip, site.data / "mug" / "arc").with_suffix(".csv"))
    goal, feedback = {"class_name": "tasse à café", "recordings": ["mug/arc"], "model": "live.vidrec", "add": True}, []
    model = load_model(result.model)
    model.classes[0].grasps["shown"] = np.eye(4)
    handle = shared_rig.send(Train, "train", feedback, **goal)
    shared_rig.until(lambda: feedback)
    site.trainer.popen.send_signal(signal.SIGSTOP)  # so that the grasp is surely saved while it works
    save_model(model, result.model)
    site.trainer.popen.send_signal(signal.SIGCONT)
    assert sorted(shared_rig.result(handle.get_result_async()).result.classes) == ["carton", "tasse à café"]
    assert list(load_model(result.model).classes[0].grasps) == ["shown"]

    alone = train(shared_rig, **goal | {"add": False})
    assert f"lacks the carton's shown grasp 'shown'; the earlier file is {site.models}/live.earlier-1" in alone.message
    assert "already has the class" in train(shared_rig, **goal).message
    assert train(shared_rig, **goal, replace=True).success


def test_a_box_in_the_goal_says_which_object_is_meant(shared_rig, site):
    clip = Clip([place(can(), 0, 0.08), place(mug(), 0, -0.08)], orbit(distance=0.5), 24, room=3)
    write_bag(clip, site.data / "pair")
    x, y, width, height = loosened(clip.render(12)[1][1].box)
    goal = {"class_name": "mug", "recordings": ["pair"], "box": Box(x=x, y=y, width=width, height=height)}
    assert "a frame from 0 to 23" in train(shared_rig, **goal, box_frame=24).message
    result = train(shared_rig, **goal, box_frame=12, preset="default", model="boxed.vidrec")
    assert result.success, result.message
    assert load_model(result.model).classes[0].size == pytest.approx(mug().size, abs=0.005)


def test_a_mesh_is_read_with_its_unit_and_only_with_files_inside_the_data_folders(shared_rig, site, carton_bag):
    (folder := site.data / "cad/brick").mkdir(parents=True)
    (folder / "a.obj").write_text(f"mtllib a.mtl\n{trimesh.creation.box((3000, 200, 100)).export(file_type='obj')}")
    (folder / "object.yaml").write_text("mesh_unit: mm")
    goals = [{"data": "cad"}, {"class_name": "brick", "recordings": ["cad/brick/a.obj"]}]
    for goal in goals:
        assert "would be 3 m long, read in mm" in train(shared_rig, **goal, preset="default").message
    (folder / "a.mtl").symlink_to(carton_bag.with_suffix(".csv"))
    for goal in goals:
        assert "leads outside data_folders" in train(shared_rig, **goal).message


def test_a_mesh_is_taught_at_its_true_size(shared_rig, site):
    (folder := site.data / "parts/wedge").mkdir(parents=True)
    corners = [(0, 0, 0), (120, 0, 0), (0, 70, 0), (120, 70, 0), (0, 0, 40), (0, 50, 40)]
    trimesh.convex.convex_hull(corners).export(folder / "wedge.stl")
    (folder / "object.yaml").write_text("mesh_unit: mm")
    goal = {"class_name": "wedge", "recordings": ["parts/wedge/wedge.stl"], "model": "wedge.vidrec"}
    result = train(shared_rig, preset="default", **goal)
    assert result.success, result.message
    assert (result.classes, result.model) == (["wedge"], str(site.models / "wedge.vidrec"))
    assert "triangles without colours, read in mm" in result.report
    [taught] = load_model(result.model).classes
    assert taught.size == pytest.approx((0.12, 0.07, 0.04), abs=0.0005)
    assert (taught.verdict, all(view.rendered for view in taught.views)) == ("good", True)


def test_cancelling_leaves_the_earlier_model(shared_rig, site, data_folder):
    handle = start_overwriting(shared_rig, data_folder)
    second = shared_rig.send(Train, "train", data="one", model="second.vidrec")
    handle.cancel_goal_async()
    assert shared_rig.result(handle.get_result_async()).status == GoalStatus.STATUS_CANCELED
    assert "another training" in shared_rig.result(second.get_result_async()).result.message
    assert (site.models / "earlier.vidrec").read_bytes() == site.earlier


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({}, "give either data"),
        ({"data": "absent"}, "absent"),
        ({"data": "one", "preset": "best"}, "choose one of default, paper"),
        ({"data": "one", "settings": ["colour=red"]}, "'colour' is no setting"),
        ({"data": "one", "settings": ["segment_length=[x"]}, "segment_length"),
        ({"data": "one", "settings": ["segment_length=0"]}, "from 1 to"),
        ({"data": "one", "model": "notes.txt"}, "ends in .vidrec"),
        ({"data": "one", "choices": ["carton"]}, "class=N"),
        ({"data": "one", "box": Box(width=9.0, height=9.0)}, "give class_name and recordings"),
        ({"data": "one", "add": True}, "no such model"),
    ],
)
def test_a_bad_goal_is_explained(shared_rig, site, goal, words):
    result = train(shared_rig, **goal)
    assert not result.success
    assert words in result.message


def test_nothing_is_read_outside_the_data_folders(shared_rig, site, carton_bag):
    for name in ("linked", "inner/carton/orbit", "labelled/carton/orbit"):
        (site.data / name).mkdir(parents=True)
    (site.data / "linked" / "carton").symlink_to(carton_bag.parent)
    (site.data / "inner/carton/orbit/0.mcap").symlink_to(next(carton_bag.glob("*.mcap")))
    (site.data / "labelled/carton/orbit.csv").symlink_to(carton_bag.with_suffix(".csv"))
    goals = [{"data": path} for path in (str(carton_bag.parents[1]), "..", "linked", "inner", "labelled")]
    recordings = (str(carton_bag), "linked/carton/arc", "inner/carton/orbit", "labelled/carton/orbit", ".")
    for goal in goals + [{"class_name": "carton", "recordings": [path]} for path in recordings]:
        assert "leads outside data_folders" in train(shared_rig, **goal).message, goal
    assert not shared_rig.set("trainer", data_folders=[str(site.root)]).successful


def test_nothing_is_written_outside_the_model_folder(shared_rig, site):
    (site.models / "door").symlink_to(site.root)
    (site.models / "link.vidrec").symlink_to(site.root / "a.vidrec")
    (site.models / "sheet.vidrec.png").symlink_to(site.root / "a.png")
    for model in (str(site.root / "a.vidrec"), "../a.vidrec", "door/a.vidrec", "link.vidrec", "sheet.vidrec"):
        assert "leads outside model_folder" in train(shared_rig, data="one", model=model).message
    assert sorted(path.name for path in site.root.iterdir()) == ["data", "models"]


def test_no_output_replaces_a_recording(shared_rig, site):
    bag = next((site.data / "one/carton/arc").glob("*.mcap"))
    for name, model in [("hard.vidrec", "hard.vidrec"), ("its.vidrec.png", "its.vidrec")]:
        (site.models / name).hardlink_to(bag)
        assert f"{name}: is the model, a mesh, a recording" in train(shared_rig, data="one", model=model).message


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)], ids=["stopped", "killed"])
def test_ending_the_trainer_leaves_the_earlier_model(rig, site, data_folder, number, status):
    trainer = rig.run(site.trainer.command)
    start_overwriting(rig, data_folder)
    assert trainer.stop(number) == status
    assert (site.models / "earlier.vidrec").read_bytes() == site.earlier
