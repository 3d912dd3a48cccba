"""Recordings without TF, whose cameras come from their images."""

import math
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import assert_placed, pairs, watch

from vidrec_ros import Recognizer, SourceSettings, TeachSettings, load_model, open_recording, teach
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import UP, Camera, about_z, rigid, rotation_from_vector, transform, turn_between
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.synthetic import Clip, arc, carton, orbit, place, write_bag
from vidrec_ros.synthetic.faults import DepthSensor
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.report import about_recording
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.scanning import Pointer, Scanner
from vidrec_ros.teaching.sfm.fallback import align_or_fall_back
from vidrec_ros.teaching.sfm.reconstruction import Reconstruction
from vidrec_ros.teaching.sfm.recovery import recover_cameras
from vidrec_ros.teaching.sfm.source import Recovered, give_scale
from vidrec_ros.teaching.sfm.subject import subject_of
from vidrec_ros.teaching.sfm.upright import held_up, surface_normal
from vidrec_ros.teaching.shape.solid import Shape
from vidrec_ros.teaching.work import Work

SIZE = (400, 300)
RING = np.array([orbit(1, (70, 50), centre=(0, 0, 0))(share) for share in np.linspace(0, 1, 40)])
SOUND = Reconstruction(dict(enumerate(RING)), {SIZE: Camera.nominal(*SIZE)}, np.zeros((0, 3)), np.zeros(0), 0.5, 40)


def write_video(clip, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, clip.size)
    for frame, _ in clip:
        writer.write(frame.image)
    writer.release()
    return path


@pytest.fixture(scope="module")
def short_video(tmp_path_factory):
    return write_video(Clip([place(carton())], arc((0, 25)), 8), tmp_path_factory.mktemp("video") / "short.avi")


@pytest.fixture(scope="module")
def network(model_path):
    return Network.from_model(load_model(model_path))


def taught_scan(model_path, recording):
    [taught] = [one for one in load_model(model_path).classes if one.name == "carton"]
    return Scan(recording, views=taught.views, shape=Shape(taught.mesh, Symmetry(), np.zeros((0, 3))))


def test_a_video_and_a_height_give_metric_poses_on_another_camera(tmp_path):
    """The camera is held askew, so only the table can tell up. The front faces its first place."""
    path = arc((0, 450), (72, 68, 45), 0.42, roll_deg=8)
    lens = replace(Camera.nominal(*SIZE), matrix=Camera.nominal(*SIZE).matrix * [[0.85, 1, 1], [1, 0.85, 1], [1, 1, 1]])
    write_video(Clip([place(carton())], path, 44, size=SIZE, camera=lens), tmp_path / "carton/orbit.avi")
    (tmp_path / "carton/object.yaml").write_text(f"height: {carton().size[2]}")
    model, report = teach(tmp_path, jobs=2)
    assert "44 of 44 frames placed" in report.text
    assert "up is the surface's" in report.text
    [taught] = model.classes
    assert taught.verdict == "good"
    assert taught.size == pytest.approx(carton().size, abs=0.008)  # no view looks right along its broad sides
    assert "support" not in taught.parts  # its table is in no robot's frame
    assert_placed(pairs(watch(Recognizer(model), Clip([place(carton())], arc((130, 134)), 3, room=8)), "carton"))


def test_depth_gives_a_bag_without_tf_its_scale(network, tmp_path):
    clip = Clip([place(carton())], arc((0, 70), 60), 10, size=SIZE, depth=DepthSensor())
    recording = open_recording(write_bag(clip, tmp_path / "bag", tf=False))
    found = recover_cameras(recording, network, Work())
    first, last = found.cameras[[0, -1]]
    travelled = math.dist(clip.path(0)[:3, 3], clip.path(1)[:3, 3])
    assert found.scale_by_depth * math.dist(first[:3, 3], last[:3, 3]) == pytest.approx(travelled, rel=0.02)
    assert math.degrees(turn_between(first, last)) == pytest.approx(70, abs=1)


def test_without_a_scale_there_is_no_size_and_a_low_height_is_doubted(model_path, short_video):
    recording = open_recording(short_video)
    bare, lying = taught_scan(model_path, recording), taught_scan(model_path, recording)
    give_scale(bare, None, by_depth=False)
    assert bare.size is None
    flat = lying.shape.mesh.vertices * np.float32((1, 1, 0.2))
    lying.shape = replace(lying.shape, mesh=replace(lying.shape.mesh, vertices=flat))
    give_scale(lying, 0.02, by_depth=False)
    assert lying.size[2] == pytest.approx(0.02, rel=0.02)
    assert "too low" in lying.doubts[0]


def test_a_video_that_cannot_be_reconstructed_teaches_flat_views_and_says_why(network, short_video):
    scanner = Scanner(TeachSettings(), SourceSettings(), network, pytest.fail)
    scan = scanner.scan(short_video, ObjectFile(height=0.15), Pointer(), Work())
    assert (len(scan.views), scan.solid, scan.viewpoints, scan.size) == (8, False, {}, None)
    assert next(about_recording(scan)).startswith("short.avi: taught without the camera's poses: ")


def test_a_recovered_frame_is_dropped_beside_a_recording_without_poses(model_path, network, short_video):
    recording = open_recording(short_video)
    scans = [taught_scan(model_path, Recovered(recording, replace(SOUND, poses={}))), Scan(recording)]
    assert align_or_fall_back(scans, ObjectFile(), network, Work()) == 2
    assert not scans[0].solid
    assert "another recording of its class has none" in scans[0].notes[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"shots": 80}, "only 40 of 80"),
        ({"poses": dict.fromkeys(range(40), RING[0])}, "turns by less than 40°"),
        ({"error": 2.0}, "by 2.0 pixels"),
        ({"lenses": {SIZE: Camera.nominal(40, 30)}}, "no ordinary lens"),
        ({"poses": SOUND.poses | {17: about_z(math.pi) @ RING[17]}}, "leap at frame 17"),
    ],
)
def test_a_reconstruction_that_cannot_be_right_is_named(changes, cause):
    assert SOUND.fault(is_video=True) == ""
    assert cause in replace(SOUND, **changes).fault(is_video=True)


def test_after_a_short_arc_the_object_is_where_points_stand_and_not_where_the_axes_meet():
    spread = np.random.default_rng(0).uniform(-1, 1, (2, 300, 3))
    table, thing = spread[0] * (0.15, 0.15, 0) - 0.03 * UP, spread[1] * 0.03 + (0.08, 0.04, 0.03)
    both, aim = np.vstack([table, thing]), np.zeros(3)
    assert subject_of(RING[:8], both, aim).mean(0) == pytest.approx((0.08, 0.04, 0.03), abs=0.01)
    assert subject_of(RING[:8], table, aim) is None
    assert subject_of(RING, both, aim) is None


def test_loading_colmap_leaves_sigterm_to_the_program():
    program = (
        "import signal; signal.signal(15, lambda *_: exit(7));"
        "import vidrec_ros.teaching.sfm.mapping; signal.raise_signal(15)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 7


@pytest.mark.parametrize("roll_deg", [0, 90, 180])
def test_up_is_found_however_the_camera_is_mounted(roll_deg):
    turn = rigid(rotation_from_vector([1, 2, 0.5]))
    assert held_up(turn @ RING @ about_z(math.radians(roll_deg))) == pytest.approx(turn[:3, 2], abs=0.02)


def test_the_table_gives_up_and_neither_a_wall_nor_the_objects_own_slope_does():
    spread = np.random.default_rng(0).uniform(-1, 1, (3, 400, 3))
    table, wall = spread[0, :150] * (0.4, 0.4, 0.001) - 0.05 * UP, spread[1] * (0, 1, 0.5) + (1, 0, -0.5)
    slope = transform(rigid(rotation_from_vector([0.2, 0, 0]), -0.02 * UP), spread[2] * (0.03, 0.03, 0))
    askew = rotation_from_vector([0.15, 0, 0]) @ UP
    assert surface_normal(np.vstack([table, wall]), askew, 0.45) == pytest.approx(UP, abs=0.005)
    assert surface_normal(np.vstack([slope, wall]), askew, 0.45) is None
