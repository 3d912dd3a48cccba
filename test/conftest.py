"""Generated recordings, and the models taught from them, made once for all tests. Don't alter them."""

import pytest

from vidrec_ros.runtime import use_one_thread
from vidrec_ros.settings import PRESETS
from vidrec_ros.synthetic import Clip, arc, can, carton, mug, orbit, place, write_bag, write_labels


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """As in the nodes and commands. Rounding differs with the threads, so results would depend on the tests' order."""
    use_one_thread()


@pytest.fixture(scope="session")
def teaching_clips():
    """By class. Each object stands with its axes along base_link's."""
    shapes = [can(), carton(), mug()]
    return {
        shape.name: Clip([place(shape)], orbit(), frames=180, room=room, fingers=shape.name == "mug")
        for room, shape in enumerate(shapes)
    }


@pytest.fixture(scope="session")
def data_folder(teaching_clips, tmp_path_factory):
    """DATA/<class>/orbit: bags with TF and without labels."""
    folder = tmp_path_factory.mktemp("data")
    for name, clip in teaching_clips.items():
        write_bag(clip, folder / name / "orbit")
    return folder


@pytest.fixture(scope="session")
def carton_clip():
    """The carton, turned, near the middle of the image in a room that it wasn't taught in."""
    return Clip([place(carton(), heading_deg=70)], arc((100, 130), (58, 52), 0.44), frames=30, room=7)


@pytest.fixture(scope="session")
def carton_truth(carton_clip):
    """By frame."""
    return [truths[0] for _, truths in carton_clip]


@pytest.fixture(scope="session")
def carton_bag(carton_clip, tmp_path_factory):
    """DATA/carton/arc, with its labels beside it. The TF frame `carton_truth` is the object's."""
    bag = write_bag(carton_clip, tmp_path_factory.mktemp("test") / "carton" / "arc", object_frame="carton_truth")
    write_labels(carton_clip, bag.with_suffix(".csv"))
    return bag


@pytest.fixture(scope="session")
def paper_model_path(data_folder, tmp_path_factory):
    return _taught(data_folder, "paper", tmp_path_factory)


@pytest.fixture(scope="session")
def model_path(data_folder, tmp_path_factory):
    return _taught(data_folder, "default", tmp_path_factory)


def _taught(data, preset, tmp_path_factory):
    from vidrec_ros.objects.archive import save_model
    from vidrec_ros.teaching.teach import teach

    path = tmp_path_factory.mktemp("models") / f"{preset}.vidrec"
    save_model(teach(data, PRESETS[preset], jobs=2)[0], path)
    return path
