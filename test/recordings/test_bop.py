import json
import pickle

import cv2
import numpy as np
import pytest
from bagwriting import picture
from bopwriting import write_scene
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, Label
from vidrec_ros.geometry import Box, Viewpoint, invert, rigid
from vidrec_ros.recognition.recognizer import MAX_GAP_NS
from vidrec_ros.recordings import find_recordings, open_recording
from vidrec_ros.recordings.bop_files import obj_id_of
from vidrec_ros.settings import SourceSettings
from vidrec_ros.synthetic import lens

IDS = [2, 10, 11]
BOX = Box(1, 2, 30, 20)
WORLD_FROM_CAT = rigid(np.eye(3), (1, 2, 3))
FILES = ["scene_camera.json", "scene_gt.json", "scene_gt_info.json"]


def cat(image_id):
    return Viewpoint.from_degrees(10 * image_id, 60).upright_camera(0.5)


def written(folder, others=(), world=True, **options):
    frames = {
        n: Frame(picture(), 0, 0, lens((64, 48), focal=50 + n), WORLD_FROM_CAT @ invert(cat(n)) if world else None)
        for n in IDS
    }
    objects = {n: [(6, cat(n), BOX, 0.5 if n == 11 else 1), *others] for n in IDS}
    return write_scene(folder, frames, objects, **options)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.fixture
def scene(tmp_path):
    return written(tmp_path / "test/000006")


@pytest.mark.parametrize("images", ["rgb/{:06}.png", "rgb/{}.jpg", "gray/{:06}.tif"])
def test_a_scene_is_unrelated_stills_each_with_its_own_camera(images, tmp_path):
    recording = pickle.loads(pickle.dumps(open_recording(written(tmp_path / "scene", images=images))))
    frames = list(recording.frames())
    assert [(frame.index, frame.camera.focal) for frame in frames] == [(0, 52), (1, 60), (2, 61)]
    assert all(frame.image.shape == (48, 64, 3) and frame.depth is None for frame in frames)
    assert np.diff(recording.stamps).min() > MAX_GAP_NS
    assert (recording.image_ids, recording.warnings) == (IDS, [])
    assert recording.annotations[1][0].pose == pytest.approx(cat(10))


def test_depth_is_in_metres_and_a_bad_file_costs_only_its_depth(scene):
    counts = np.full((48, 64), 5000, np.uint16)
    counts[2, 4] = 0
    (scene / "depth").mkdir()
    cv2.imwrite(str(scene / "depth/000002.png"), counts)
    cv2.imwrite(str(scene / "depth/000010.png"), counts[:24])
    (scene / "depth/000011.png").write_text("damaged")
    recording = open_recording(scene)
    good, *bad = recording.frames()
    assert good.depth.dtype == np.float32
    assert np.nanmax(np.abs(good.depth - 0.5)) < 1e-6
    assert np.argwhere(np.isnan(good.depth)).tolist() == [[2, 4]]
    assert np.argwhere(np.isnan(good.halved.depth)).tolist() == [[1, 2]]
    assert [frame.depth for frame in bad] == [None, None]
    assert "2 bad depth file(s); in depth/000010.png, its size" in recording.warnings[0]


def test_the_fixed_frame_is_the_named_one_else_the_only_object_else_the_world(scene, tmp_path):
    def second_pose(path, name=""):
        recording = open_recording(path, SourceSettings(fixed_frame=name))
        return recording.camera_pose(recording.stamps[1] - 10**8)  # teaching tries offsets of the stamps

    ducks = [(9, np.eye(4), BOX, 1)] * 2
    crowded, adrift = written(tmp_path / "crowded", ducks), written(tmp_path / "adrift", ducks, world=False)
    assert second_pose(scene) == pytest.approx(invert(cat(10)))
    assert second_pose(adrift, "obj_000006") == pytest.approx(invert(cat(10)))
    assert second_pose(scene, "world") == pytest.approx(WORLD_FROM_CAT @ invert(cat(10)))
    assert second_pose(crowded) == pytest.approx(WORLD_FROM_CAT @ invert(cat(10)))
    assert second_pose(adrift) is None
    with pytest.raises(VidrecError, match="no frame 'obj_000009'; choose from obj_000006, world"):
        second_pose(crowded, "obj_000009")


@pytest.mark.parametrize("name", ["", "world", "obj_000006"])
def test_nothing_that_reaches_a_recognizer_holds_truth(name, scene):
    recording = open_recording(scene, SourceSettings(fixed_frame=name))
    assert [frame.fixed_from_camera for frame in recording.frames()] == [None] * 3
    assert not recording.tf.links
    with pytest.raises(VidrecError, match="has no boxes"):
        recording.hints()


def test_true_boxes_point_at_the_object_to_teach_unless_there_are_labels(scene):
    assert open_recording(scene).labels == {0: Label(box=BOX), 1: Label(box=BOX)}
    assert open_recording(scene, SourceSettings(fixed_frame="world")).labels == {}
    scene.with_suffix(".csv").write_text("frame,x,y,width,height\n2,5,5,9,9\n")
    assert open_recording(scene).labels == {2: Label(box=Box(5, 5, 9, 9))}


def test_a_scene_may_stand_for_a_class_or_for_all_the_data(scene):
    assert find_recordings(scene.parent) == find_recordings(scene) == {"000006": [scene]}
    assert find_recordings(scene.parents[1]) == {"test": [scene]}
    assert list(map(obj_id_of, ["000006", "obj_000006", "cat_6", "6 cats"])) == [6, 6, 6, None]


def test_missing_images_give_a_warning_and_missing_files_an_error(scene):
    (scene / "rgb/000002.png").unlink()
    recording = open_recording(scene)
    assert "1 image(s) that scene_camera.json lists are missing" in recording.warnings[0]
    assert recording.annotations[0][0].pose == pytest.approx(cat(10))
    (scene / "scene_gt.json").write_text('{"2": [')
    with pytest.raises(VidrecError, match=r"scene_gt\.json: is not valid JSON"):
        open_recording(scene)
    (scene / "rgb").rename(scene / "colour")
    with pytest.raises(VidrecError, match="no numbered images in rgb/ or gray/"):
        open_recording(scene)
    (scene / "scene_camera.json").unlink()
    with pytest.raises(VidrecError, match=r"scene_camera\.json: cannot be read \(No such file"):
        open_recording(scene)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (FILES[0], lambda entries: entries.pop("10"), "has no entry for image 10"),
        (FILES[0], lambda entries: entries.update(first={}), "image 'first': its id must be a whole number"),
        (FILES[0], lambda entries: entries["10"].update(cam_K=[1, 2]), "image '10': cam_K must be 9 numbers"),
        (FILES[0], lambda entries: entries["10"].update(cam_K=[9, 0, 0, 0, 9, 0, 3, 2, 1]), "row by row"),
        (FILES[0], lambda entries: entries["10"].pop("cam_t_w2c"), "cam_t_w2c is missing"),
        (FILES[1], lambda entries: entries["2"][0].update(cam_R_m2c=[1, 0, 0, 0, 1, 0, 0, 0, -1]), "is not a rotation"),
        (FILES[1], lambda entries: entries["2"][0].update(obj_id="cat"), "obj_id must be a number"),
        (FILES[2], lambda entries: entries["2"].pop(), "lists 0 object(s), and scene_gt.json lists 1"),
    ],
)
def test_a_bad_entry_is_refused_with_its_file_and_cause(file, change, cause, scene):
    edit(scene / file, change)
    with pytest.raises(VidrecError) as caught:
        open_recording(scene)
    assert str(caught.value).startswith(str(scene / file))
    assert cause in str(caught.value)


SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text("1a", max_size=2)
VALUES = SCALARS | st.lists(SCALARS, max_size=9) | st.dictionaries(st.sampled_from(["2", "cam_K"]), SCALARS)


@settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(FILES), st.lists(st.integers(0, 8), max_size=4), VALUES)
def test_any_value_in_any_place_gives_a_scene_or_our_error(scene, file, route, value):
    def with_value(node, route):
        if not route or not isinstance(node, list | dict):
            return value
        keys = list(node) if isinstance(node, dict) else range(len(node))
        key = keys[route[0] % len(keys)]
        node[key] = with_value(node[key], route[1:])
        return node

    original = (scene / file).read_text()
    (scene / file).write_text(json.dumps(with_value(json.loads(original), route)))
    try:
        assert len(list(open_recording(scene).frames())) == 3
    except VidrecError as error:
        assert str(error).startswith(str(scene))
    finally:
        (scene / file).write_text(original)
