"""No output takes the place of something that cannot be made again."""

import shutil

import cv2
import numpy as np
import pytest

from vidrec_ros.cli.recognize import COLUMNS

FORMS = {"itself": None, "symbolic link": "symlink_to", "hard link": "hardlink_to"}


@pytest.fixture
def site(paper_model_path, carton_bag, tmp_path):
    """Checks afterwards that no file has changed."""
    folder = shutil.copytree(carton_bag.parent, tmp_path / "data/carton")
    shutil.copytree(carton_bag, tmp_path / "other")
    shutil.copy(paper_model_path, tmp_path / "model")
    (folder / "object.yml").write_text("symmetry: none")
    (folder / "arc/arc_0.db3-wal").write_text("the newest messages")
    (folder / "stills").mkdir()
    cv2.imwrite(str(folder / "stills/0.png"), np.zeros((48, 64, 3), np.uint8))
    contents = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    yield tmp_path
    assert all(path.read_bytes() == content for path, content in contents.items())


def named(form, source, link):
    if FORMS[form] is None:
        return source
    link.unlink(missing_ok=True)
    getattr(link, FORMS[form])(source)
    return link


@pytest.mark.parametrize("form", FORMS)
def test_no_command_writes_over_what_it_reads_or_over_any_bag(vidrec, site, form):
    data, model, folder = site / "data", site / "model", site / "data/carton"
    recognize = ["recognize", model, folder / "arc", folder / "stills", "-o"]
    evaluate = ["evaluate", model, data, "-o", site / "report", "--bop-results"]
    reading = [["train", data, "-o"], recognize, [*recognize, site / "out.csv", "--video"], evaluate]
    bags = [next(folder.glob("arc/*.mcap")), next(site.glob("other/*.mcap"))]
    inputs = [folder / name for name in ("arc/metadata.yaml", "arc.csv", "object.yml", "stills/0.png")]
    cases = [(command, source) for command in reading for source in bags + inputs]
    cases += [(command, model) for command in reading[1:]]
    cases += [(["remove", model, "mug", "-o"], bag) for bag in bags]
    for command, source in cases:
        output = named(form, source, site / "link.mp4")
        assert f"{output}: is " in vidrec(*command, output, fails=True).err


def test_the_files_that_a_command_names_itself_are_checked_too(vidrec, site):
    data, model, labels = site / "data", site / "model", site / "data/carton/arc.csv"
    for name in ("new.png", "new.partial", "new.partial.png", "new.carton-arc.png"):
        (site / name).symlink_to(labels)
        assert f"{name}: is the model" in vidrec("train", data, "-o", site / "new", fails=True).err
        (site / name).unlink()
    for name in ("report.html", "model-can-manifold.png"):
        (site / name).symlink_to(model)
    assert "report.html: is the model" in vidrec("evaluate", model, data, "-o", site, fails=True).err
    assert "manifold.png: is a model" in vidrec("inspect", model, fails=True).err


def test_other_ways_to_lose_something_are_refused(vidrec, site, paper_model_path):
    bag = site / "data/carton/arc"
    recognize = ["recognize", paper_model_path, bag, "-o"]
    (site / "alias").symlink_to(site)
    for arguments, cause in [
        ([*recognize, site / "out.mp4", "--video", site / "alias/out.mp4"], "two outputs"),
        ([*recognize, site / "model"], "is a model"),
        ([*recognize, bag / "arc_0.db3-wal"], "is part of a bag"),
        ([*recognize, site / "other/metadata.yaml"], "is part of a bag"),
        (["train", site / "data", "-o", site / "data/carton/stills/m"], "would lie inside a recording"),
    ]:
        assert cause in vidrec(*arguments, fails=True).err


def test_an_earlier_output_that_was_given_a_column_of_its_own_is_kept(vidrec, site, paper_model_path):
    bag, labels = site / "other", site / "other.csv"
    edited = ",".join([*COLUMNS, "checked"]) + "\n"
    labels.write_text(edited)
    assert "its labels" in vidrec("recognize", paper_model_path, bag, "-o", labels, fails=True).err
    assert labels.read_text() == edited
