"""format_1.zip is a model of the generated can and carton, saved by commit 6dce78c. Only its network is left out."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import zstandard
from scenes import assert_placed, pairs, watch

from vidrec_ros import Recognizer, load_model, remove_classes, save_model
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.synthetic import Clip, arc, can, carton, place
from vidrec_ros.teaching.shape.from_views import mesh_of

FORMAT_1 = Path(__file__).with_name("format_1.zip")


@pytest.fixture
def model(model_path):
    old = load_model(FORMAT_1)
    old.shared["network"] = load_model(model_path).shared["network"]
    return old


def test_format_1_opens_whole_and_is_saved_without_loss(tmp_path):
    save_model(load_model(FORMAT_1), tmp_path / "new")
    tin, box = load_model(tmp_path / "new").classes
    assert (tin.name, tin.symmetry, box.name, box.symmetry) == ("can", Symmetry.about_z(0), "carton", Symmetry())
    assert box.size == pytest.approx((0.085, 0.134, 0.145), abs=0.001)
    assert box.grasps["top"][2] == pytest.approx([0, 0, -1, 0.05])
    assert (len(box.views), box.verdict) == (35, "not checked")

    def members(path, suffix):
        with zipfile.ZipFile(path) as archive:
            return [archive.read(name) for name in archive.namelist() if name.endswith(suffix)]

    assert sorted(map(zstandard.decompress, members(tmp_path / "new", ".zst"))) == sorted(members(FORMAT_1, ".npy"))


def test_format_1_still_gives_graspable_poses_also_after_a_refit(model):
    clip = Clip([place(can())], arc((40, 44)), 3, room=8)
    assert_placed(pairs(watch(Recognizer(model), clip), "can"), symmetry=Symmetry.about_z(0))
    clip = Clip([place(carton())], arc((40, 44)), 3, room=8)
    assert_placed(pairs(watch(Recognizer(remove_classes(model, ["can"])), clip), "carton"))


def test_format_1_gets_a_mesh_from_its_views():
    box = load_model(FORMAT_1).classes[1]
    assert mesh_of(box).size == pytest.approx(np.array(box.size), rel=0.15)
