"""Several objects could be meant."""

import re

import cv2
import pytest

from vidrec_ros import load_model
from vidrec_ros.synthetic import Clip, can, carton, mug, orbit, place, write_bag, write_labels


def test_it_is_refused_with_a_picture_the_other_class_is_kept_and_a_choice_settles_it(vidrec, tmp_path):
    data, model, others = tmp_path / "data", tmp_path / "m.vidrec", tmp_path / "m.partial.vidrec"
    pair = [place(can(), 0, 0.08), place(mug(), 0, -0.08)]
    write_bag(Clip(pair, orbit(distance=0.5), 30, room=3), data / "which/orbit")
    clip = Clip([place(carton())], orbit(1, 60), 12)
    write_labels(clip, write_bag(clip, data / "carton/stills", tf=False).with_suffix(".csv"))
    model.write_text("earlier")

    error = vidrec("train", data, "-o", model, fails=True).err
    assert re.search("several objects could be meant; choose one from 1 to 2.*--choose which/orbit=N", error)
    assert cv2.imread(str(tmp_path / "m.vidrec.which-orbit.png")).std() > 10
    assert model.read_text() == "earlier"
    assert [taught.name for taught in load_model(others).classes] == ["carton"]

    (data / "carton").rename(tmp_path / "carton")
    assert "verdict: good" in vidrec("train", data, "--add-to", others, "-o", model, "--choose", "which=2").out
    kept, chosen = load_model(model).classes
    assert kept.name == "carton"
    assert any(chosen.size == pytest.approx(placed.shape.size, abs=0.005) for placed in pair)


@pytest.mark.parametrize(("choice", "cause"), [("mug", "class=N"), ("mug=two", "class=N"), ("cup=1", "names no one")])
def test_a_bad_choice_is_explained(vidrec, data_folder, tmp_path, choice, cause):
    assert cause in vidrec("train", data_folder, "-o", tmp_path / "m", "--choose", choice, fails=True).err
