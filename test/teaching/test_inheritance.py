"""A class that is taught again keeps its frame and its shown grasps, or else says that it does not."""

import math
import os
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vidrec_ros import load_model, save_model
from vidrec_ros.cli.main import main
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import about_z, invert, rigid, rotation_from_vector, turn_between
from vidrec_ros.metrics import pose_error
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.objects.views import pack_views
from vidrec_ros.settings import PRESETS
from vidrec_ros.synthetic import Clip, carton, orbit, place, write_bag
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.poses.earlier_frame import EarlierFrame
from vidrec_ros.teaching.scanning import Scanner
from vidrec_ros.teaching.teach import _object_model
from vidrec_ros.teaching.work import Work

HEADING = math.radians(110)
SHOWN = rigid(rotation_from_vector((0, 1.2, 0)), (0.08, 0.02, 0.03))
FORMAT_1 = Path(__file__).parents[1] / "objects/format_1.zip"


@pytest.fixture(scope="module")
def classes(model_path):
    return {taught.name: replace(taught, grasps={"side": SHOWN}) for taught in load_model(model_path).classes}


@pytest.fixture(scope="module")
def network(model_path):
    return Network.from_model(load_model(model_path))


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    """The carton is taught over a model of format 1, at another heading. Gives the folder, and the new scan."""
    folder, scans, scan = tmp_path_factory.mktemp("again"), [], Scanner.scan
    clip = Clip([place(carton(), heading_deg=math.degrees(HEADING))], orbit(), 24, room=4)
    write_bag(clip, folder / "data/carton/orbit")
    old = load_model(FORMAT_1)
    old.classes[1].grasps["side"] = SHOWN
    save_model(old, folder / "model")

    def recorded(*arguments):
        scans.append(scan(*arguments))
        return copy(scans[0])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scanner, "scan", recorded)
        patch.setattr("os.environ", dict(os.environ))  # the command's thread limits are not for other tests
        assert main(["train", str(folder / "data"), "-o", str(folder / "model")]) == 0
    return folder, scans[0]


@pytest.fixture
def teach_over(again, network):
    def taught(earlier, **declared):
        about = ObjectFile(**declared)
        return _object_model(PRESETS["default"], network, "carton", [copy(again[1])], about, earlier, Work())[0]

    return taught


def assert_near(pose, truth):
    shift, turn = pose_error(pose, truth)
    assert shift < 0.004
    assert math.degrees(turn) < 2


def test_the_frame_stays_with_the_object_and_so_do_the_grasps(again):
    [taught] = load_model(again[0] / "model").classes
    for view, as_it_stood in zip(taught.views, again[1].views, strict=True):
        assert math.degrees(turn_between(view.pose, as_it_stood.pose @ about_z(HEADING))) < 2
    assert list(taught.grasps) == ["top", "side"]
    assert_near(taught.grasps["side"], SHOWN)
    assert not list(again[0].glob("*earlier*"))


def test_a_declared_front_wins_and_the_grasps_move_into_its_frame(teach_over, classes):
    taught = teach_over(classes["carton"], front_azimuth_deg=30, grasps={"top": np.eye(4)})
    assert_near(taught.grasps["side"], about_z(HEADING - math.radians(30)) @ SHOWN)
    assert (taught.grasps["top"] == np.eye(4)).all()
    assert list(taught.shown_grasps) == ["side"]


def resized(taught, factor, **changes):
    views = pack_views([view.scaled(factor) for view in taught.views[::2]])
    size = tuple(factor * side for side in taught.size)
    return replace(taught, parts={"views": views}, size=size, mesh=taught.mesh.scaled(factor), **changes)


@pytest.mark.parametrize(("doubts", "middle"), [((), 0.02), (("its back was not seen",), 0.0)])
def test_the_origin_stays_unless_it_was_in_doubt(teach_over, classes, doubts, middle):
    shift = rigid(np.eye(3), (0.02, 0, 0))
    views = pack_views([view.reframed(shift) for view in classes["carton"].views[::2]])
    taught = teach_over(replace(classes["carton"], parts={"views": views}, doubts=doubts))
    assert taught.mesh.bounds.mean(0) == pytest.approx([middle, 0, 0], abs=0.003)
    assert_near(taught.grasps["side"], rigid(np.eye(3), (middle - 0.02, 0, 0)) @ SHOWN)


def test_a_grasp_on_a_category_is_brought_to_the_new_size(teach_over, classes):
    grasp = teach_over(resized(classes["carton"], 1.25, instances=2)).grasps["side"]
    assert_near(grasp, rigid(SHOWN[:3, :3], SHOWN[:3, 3] / 1.25))


def test_no_grasp_passes_from_another_object_or_a_copy_of_another_size(teach_over, classes):
    assert not teach_over(resized(classes["mug"], 1)).grasps
    assert not teach_over(resized(classes["carton"], 1.1)).grasps


def test_a_turn_that_the_views_cannot_tell_is_not_guessed(classes, network):
    can = resized(classes["can"], 1)
    others = [view.reframed(about_z(1)) for view in classes["can"].views[1::8]]
    assert_near(EarlierFrame(can, network).find(others).earlier_from_new, np.eye(4))
    assert EarlierFrame(replace(can, symmetry=Symmetry()), network).find(others) is None


def test_the_same_recording_gives_the_same_frame_whatever_the_object_looks_like(classes, network):
    change = rigid(about_z(1)[:3, :3], (0.01, 0, 0))
    views = [view.reframed(change) for view in classes["can"].views]
    found = EarlierFrame(replace(classes["can"], symmetry=Symmetry()), network).find(views)
    assert found.earlier_from_new == pytest.approx(invert(change), abs=1e-6)
