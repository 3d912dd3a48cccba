import errno
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import zstandard

from vidrec_ros.errors import VidrecError
from vidrec_ros.objects import archive as archive_module
from vidrec_ros.objects.archive import INDEX, load_model, save_model
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import Symmetry


@pytest.fixture
def model():
    """With parts that no layout names."""
    old = load_model(Path(__file__).with_name("format_1.zip"))
    extra = {"a/b": np.arange(6000, dtype=np.float16).reshape(2, -1).T, "scalar": np.array(2.5)}
    parts = old.classes[0].parts | {"extra": extra, "support": {"points": np.zeros((5, 3))}}
    taught = ObjectModel(
        "../thé vert", parts, 2, (0.1, 0.2, np.float32(0.5)), Symmetry.about_z(0), {"$array": np.eye(4)}
    )
    return Model(old.settings, [taught, old.classes[1]], old.shared | {"extra": {"none": np.zeros(0, np.uint8)}})


@pytest.fixture
def path(model, tmp_path):
    save_model(model, tmp_path / "m.vidrec")
    return tmp_path / "m.vidrec"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


def test_a_model_comes_back_as_it_was_and_saves_to_the_same_bytes(model, path, tmp_path):
    loaded = load_model(path)
    assert loaded.settings == model.settings
    np.testing.assert_equal([vars(loaded.classes[0]), loaded.shared], [vars(model.classes[0]), model.shared])
    assert loaded.classes[0].size == (0.1, 0.2, 0.5)
    save_model(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_a_taught_shape_comes_back(model_path, tmp_path):
    save_model(model := load_model(model_path), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model_path.read_bytes()
    for taught in model.classes:
        assert taught.mesh.bounds == pytest.approx(np.outer([-0.5, 0.5], taught.size), abs=1e-6)
        assert any(pose[2, 2] > 0.99 for pose in taught.resting_poses)  # as it was taught


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-99], lambda b: b[:999] + b"xx" + b[1001:], lambda b: b"", lambda b: b"text"]
)
def test_a_damaged_model_is_refused(damage, path):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(VidrecError, match=f"^{path}: is damaged"):
        load_model(path)


@pytest.mark.parametrize("change", [{"format_version": 99}, {"settings": {"from_the_future": 1}}])
def test_a_newer_model_asks_for_an_update(change, path):
    rewrite(path, INDEX, lambda text: json.dumps(json.loads(text) | change))
    with pytest.raises(VidrecError, match="update vidrec_ros"):
        load_model(path)


def test_pickled_arrays_are_never_loaded(path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{"any": "object"}]), allow_pickle=True)
    rewrite(path, "0.npy.zst", lambda _: zstandard.compress(pickled.getvalue()))
    with pytest.raises(VidrecError, match="not a model"):
        load_model(path)


def test_a_model_past_the_limit_is_neither_loaded_nor_saved(model, path, monkeypatch):
    monkeypatch.setattr(archive_module, "MAX_MODEL_BYTES", 1000)
    for action in (lambda: load_model(path), lambda: save_model(model, path.with_name("new"))):
        with pytest.raises(VidrecError, match="at most"):
            action()
    assert list(path.parent.iterdir()) == [path]


def test_the_limit_is_on_what_a_small_file_unpacks_to(model, path, monkeypatch):
    model.shared["extra"]["zeros"] = np.zeros(2**25, np.uint8)
    save_model(model, path)
    monkeypatch.setattr(archive_module, "MAX_MODEL_BYTES", 2**24)
    assert path.stat().st_size < 2**24
    for action in (lambda: load_model(path), lambda: save_model(model, path)):
        with pytest.raises(VidrecError, match="at most"):
            action()


def test_a_full_disk_leaves_the_old_model(model, path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, model.classes = path.read_bytes(), []
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(VidrecError, match=f"^{path}: cannot be written .No space left.*free some space"):
        save_model(model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
