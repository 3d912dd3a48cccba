"""Which classes are described anew when a model's classes change."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scenes import assert_placed, pairs, watch

from vidrec_ros import Recognizer, load_model, remove_classes
from vidrec_ros.features.learned import Network
from vidrec_ros.objects.consistency import check_model
from vidrec_ros.objects.views import pack_views
from vidrec_ros.synthetic import Clip, arc, carton, place
from vidrec_ros.teaching.appearance import templates
from vidrec_ros.teaching.work import Schedule


@pytest.fixture
def model(model_path, monkeypatch):
    """Of can, carton and mug. Two classes stand for the many that settle a whitening."""
    monkeypatch.setattr(templates, "SETTLED_CLASSES", 2)
    return load_model(model_path)


def thinned(taught, name):
    return replace(taught, name=name, parts=taught.parts | {"views": pack_views(taught.views[::30])})


def fitted(classes, base):
    gallery = templates.fit_gallery(classes, Network.from_model(base), Schedule(), base)
    check_model(model := replace(base, classes=classes, shared=base.shared | {"gallery": gallery}))
    return model


def has_whitening_of(model, base):
    return np.array_equal(model.shared["gallery"]["whitening"], base.shared["gallery"]["whitening"])


def test_removing_a_class_and_adding_it_again_leaves_the_gallery_as_it_was(model):
    fewer = remove_classes(model, ["carton"])
    again = fitted(model.classes, fewer)
    before, after = dict(model.shared["gallery"]), dict(again.shared["gallery"])
    assert before.keys() == after.keys()
    for name in before:
        assert after[name] == pytest.approx(before[name], abs=1 if name == "tokens" else 0.01), name
    assert_placed(pairs(watch(Recognizer(again), Clip([place(carton())], arc((40, 44)), 3, room=8)), "carton"))


def test_the_classes_that_stay_are_not_described_again(model, monkeypatch):
    described, real = [], templates.make_scenes
    monkeypatch.setattr(templates, "make_scenes", lambda one, *rest: described.append(one.name) or real(one, *rest))
    tin, box, cup = model.classes
    assert has_whitening_of(fitted([tin, thinned(box, "carton"), cup], model), model)
    assert described == ["carton"]


@pytest.mark.parametrize(("stay", "new"), [(1, 0), (2, 3)], ids=["few stay", "most are new"])
def test_otherwise_the_whitening_is_fitted_anew(model, stay, new, monkeypatch):
    monkeypatch.setattr(templates, "SCENES", 2)  # for speed
    classes = [thinned(model.classes[1], str(number)) for number in range(5)]
    base = fitted(classes[:2], model)
    assert not has_whitening_of(fitted(classes[:stay] + classes[2 : 2 + new], base), base)


def test_a_gallery_of_format_1_is_fitted_anew(model):
    old = load_model(Path(__file__).parents[1] / "objects/format_1.zip")
    old.shared["network"] = model.network
    assert "typical_outline" in fitted(old.classes, old).shared["gallery"]
