"""Saving over a model loses no grasp that was shown."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vidrec_ros import load_model, save_model
from vidrec_ros.files import locked
from vidrec_ros.geometry import about_z, rigid
from vidrec_ros.objects.destination import Destination
from vidrec_ros.objects.handover import Handover

FORMAT_1 = Path(__file__).with_name("format_1.zip")
A, B, C = (rigid(np.eye(3), (x, 0, 0)) for x in (0.01, 0.02, 0.03))


def with_carton(**changes):
    model = load_model(FORMAT_1)
    return replace(model, classes=[model.classes[0], replace(model.classes[1], **changes)])


@pytest.fixture
def path(tmp_path):
    save_model(with_carton(grasps={"shown": A}), tmp_path / "m.vidrec")
    return tmp_path / "m.vidrec"


def test_of_a_shown_and_a_declared_grasp_the_newer_wins_and_a_deleted_one_goes():
    declared = {"refined": A, "edited": A, "deleted": A}
    earlier = with_carton(grasps=declared | {"refined": B, "edited": B, "shown": B}, declared_grasps=declared)
    grasps = Handover(earlier.classes[1], scale=2).grasps_with({"refined": A, "edited": C})
    assert {name: pose[0, 3] for name, pose in grasps.items()} == {"refined": 0.04, "edited": 0.03, "shown": 0.04}


def test_grasps_that_are_saved_during_the_work_follow_their_class_into_its_new_frame(path):
    destination, turn = Destination(path), about_z(1)
    taught_anew = with_carton(size=(0.1, 0.1, 0.1), grasps={"shown": turn @ A})
    meanwhile = with_carton(grasps={"shown": B, "new": C})
    meanwhile.classes[0].grasps["side"] = C
    with locked(path):
        handovers = {"carton": Handover(destination.earlier.classes[1], turn)}
        saving = threading.Thread(target=destination.save, args=(taught_anew, handovers))
        saving.start()
        saving.join(0.3)
        save_model(meanwhile, path)
    saving.join()
    can, carton = load_model(path).classes
    np.testing.assert_equal([can.grasps, carton.grasps], [{"side": C}, {"shown": turn @ B, "new": turn @ C}])
    assert list(path.parent.iterdir()) == [path]


def test_what_cannot_be_taken_over_stays_in_a_copy_that_nothing_replaces(path):
    def save_over(change):
        destination = Destination(path)
        change()
        before = path.read_bytes()
        warning = destination.save(with_carton(size=(0.1, 0.1, 0.1), grasps={}), {}).warning
        assert not load_model(path).classes[1].grasps
        assert Path(warning.split()[-1]).read_bytes() == before
        return warning

    assert "the carton's shown grasp 'shown'" in save_over(lambda: None)
    assert "the box that was taught into it meanwhile" in save_over(lambda: save_model(with_carton(name="box"), path))
    assert "cannot be read" in save_over(lambda: path.write_bytes(path.read_bytes()[:-99]))
    assert len(list(path.parent.glob("m.earlier-*.vidrec"))) == 3


def test_a_grasp_of_an_older_file_that_is_declared_again_is_not_lost(path):
    taught_anew = with_carton(size=(0.1, 0.1, 0.1), grasps={"shown": A}, declared_grasps={"shown": A})
    assert not Destination(path).save(taught_anew, {}).warning
