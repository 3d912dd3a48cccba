"""Whatever is wrong with a model's file, it is refused when it is loaded, or else it works."""

import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zstandard

from vidrec_ros import Recognizer, VidrecError, load_model, save_model
from vidrec_ros.objects.archive import INDEX
from vidrec_ros.objects.consistency import check_model
from vidrec_ros.objects.layout import Inconsistent

FORMAT_1 = Path(__file__).with_name("format_1.zip")
JUNK = [None, "text", -1, 2.5, float("nan"), [[1]], {"a": 1}, {"$array": "0.npy.zst"}]
MISSHAPEN = {
    "shorter": lambda array: array[:-1] if array.ndim and len(array) else np.ones(3, array.dtype),
    "another axis": lambda array: array[None],
    "another type": lambda array: np.zeros(array.shape, bool),
}
FREE_LENGTHS = ("graph", "place_axes", "faces", "histograms")  # no other array's length is tied to theirs


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "small"
    save_model(load_model(FORMAT_1), path)
    return path


def with_plain_arrays(path, copy):
    """As format 1 has them, so that their headers can be found."""
    with zipfile.ZipFile(path) as packed, zipfile.ZipFile(copy, "w") as plain:
        for name in packed.namelist()[:-1]:
            plain.writestr(name.removesuffix(".zst"), zstandard.decompress(packed.read(name)))
        plain.writestr(INDEX, packed.read(INDEX).replace(b".npy.zst", b".npy"))
    return copy


@pytest.mark.parametrize("plain", [False, True], ids=["compressed", "plain"])
def test_a_flipped_bit_in_any_header_is_refused_or_changes_nothing(small, tmp_path, plain):
    sound = with_plain_arrays(small, tmp_path / "plain") if plain else small
    content, path, rng = sound.read_bytes(), tmp_path / "flipped", random.Random(0)
    with zipfile.ZipFile(sound) as archive:
        headers = [at for member in archive.filelist for at in range(member.header_offset, member.header_offset + 160)]
        headers += range(archive.start_dir, len(content))
    flips = [(rng.choice(headers), rng.randrange(8)) for _ in range(150)]
    if plain:
        flips.append((content.index(b"(35, 2048)") + 1, 0))  # so that reading stops before the member's end
    for at, bit in flips:
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :])
        try:
            save_model(load_model(path), path)
        except VidrecError as error:
            assert str(error).startswith(f"{path}: ")
        else:
            assert path.read_bytes() == small.read_bytes(), (at, bit)


def test_a_flip_that_leaves_the_shapes_fitting_is_caught_by_the_checksum(small, tmp_path):
    model = load_model(small)
    model.classes[0].parts["support"] = {"points": np.zeros((3000, 3))}
    save_model(model, tmp_path / "sound")
    path = with_plain_arrays(tmp_path / "sound", tmp_path / "flipped")
    path.write_bytes(path.read_bytes().replace(b"(3000, 3)", b"(1000, 3)"))
    with pytest.raises(VidrecError, match="is damaged"):
        load_model(path)


def places(value):
    """Each container within an index, with each of its keys."""
    if isinstance(value, list) or (isinstance(value, dict) and "$array" not in value):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_junk_anywhere_in_the_index_is_refused_or_harmless(small, tmp_path):
    with zipfile.ZipFile(small) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index, rng, opened = json.loads(members[INDEX]), random.Random(0), []
    for container, key in list(places(index)):
        for junk in rng.sample(JUNK, 2):
            sound, container[key] = container[key], junk
            with zipfile.ZipFile(tmp_path / "junk", "w") as archive:
                for name, content in (members | {INDEX: json.dumps(index)}).items():
                    archive.writestr(name, content)
            container[key] = sound
            try:
                model = load_model(tmp_path / "junk")
            except VidrecError:
                continue
            opened.append(key)
            assert all(list(taught.facts()) and taught.views for taught in model.classes)
    unused = {"coarse", "prototypes"}
    assert set(opened) <= {"name", "size", "patch_deg", "mesh", "doubts", 0, 1, 2, *unused}


@pytest.mark.parametrize("preset", ["model_path", "paper_model_path"])
def test_every_array_must_be_there_and_fit_the_others(preset, request):
    model = load_model(request.getfixturevalue(preset))
    taught = model.classes[1]
    parts = [
        *model.shared.values(),
        vars(taught.mesh),
        *(taught.parts[name] for name in taught.parts if name != "support"),
    ]
    for part in parts:
        for name, sound in list(part.items()):
            if name.startswith("scene"):  # there may be any number, of any size
                continue
            for fault, change in MISSHAPEN.items():
                part[name] = change(sound)
                if (name, fault) not in [(free, "shorter") for free in FREE_LENGTHS]:
                    with pytest.raises(Inconsistent):
                        check_model(model)
            del part[name]
            if name != "typical_outline":
                with pytest.raises(Inconsistent, match=f"lacks {name}"):
                    check_model(model)
            part[name] = sound
    check_model(model)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model.classes.pop(), r"gallery/\w+ (has the shape|holds an index)"),
        (lambda model: model.classes.clear(), "it has no class"),
        (lambda model: model.classes.append(model.classes[0]), "two classes have one name"),
        (lambda model: model.shared.clear(), "it lacks the part gallery"),
        (lambda model: model.shared["gallery"]["labels"].fill(0), "the gallery is not that of its classes"),
        (lambda model: model.classes.reverse(), "the gallery is not that of its classes"),
        (lambda model: model.classes[1].grasps["top"].fill(1), "carton/grasps are not poses"),
        (lambda model: model.classes[1].parts["views"]["depth"].fill(np.nan), "carton/views/depth holds a number"),
        (lambda model: model.classes[1].parts["views"]["jpeg"].fill(0), "carton/views/jpeg is not"),
        (lambda model: setattr(model, "settings", replace(model.settings, finder="centre")), "can lacks manifold"),
    ],
)
def test_what_does_not_fit_is_named(change, cause, tmp_path):
    change(model := load_model(FORMAT_1))
    save_model(model, tmp_path / "model")
    with pytest.raises(VidrecError, match=f"model: is damaged: {cause}"):
        load_model(tmp_path / "model")


def test_a_model_without_its_network_cannot_recognise():
    with pytest.raises(VidrecError, match="network is missing"):
        Recognizer(load_model(FORMAT_1))
