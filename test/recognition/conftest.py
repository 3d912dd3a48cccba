import pytest
from things import brick, plain, resized

from vidrec_ros import Recognizer, load_model, teach
from vidrec_ros.synthetic import Clip, car, carton, mug, orbit, place, write_bag


@pytest.fixture(scope="session")
def model(model_path):
    return load_model(model_path)


@pytest.fixture(scope="session")
def recognizer(model):
    return Recognizer(model)


def _taught(shapes, folder, path, base=None):
    for room, shape in enumerate(shapes):
        heading = 130 * room * (base is None)
        write_bag(Clip([place(shape, heading_deg=heading)], path, 120, room=room), folder / shape.name / str(room))
    return teach(folder, base=base, jobs=2)[0]


@pytest.fixture(scope="session")
def plain_mug():
    """Of one colour, so that only its handle tells its sides apart."""
    return plain(mug())


@pytest.fixture(scope="session")
def plain_mug_model(plain_mug, tmp_path_factory):
    return _taught([plain_mug], tmp_path_factory.mktemp("plain"), orbit(3, (76, 8)))


@pytest.fixture(scope="session")
def cars_model(tmp_path_factory):
    """Three members of a category, each of which stood at another heading."""
    (folder := tmp_path_factory.mktemp("cars") / "car").mkdir()
    (folder / "object.yaml").write_text("category: true")
    return _taught([car(seed) for seed in range(3)], folder.parent, orbit(2, (76, 42)))


@pytest.fixture(scope="session")
def large_car():
    """Another member, half as large again."""
    return resized(car(7), 1.5)


@pytest.fixture(scope="session")
def look_alikes_model(model, tmp_path_factory):
    """With a larger carton of the same print, one toy car, and a plain brick."""
    shapes = [resized(carton(), 1.3, "large_carton"), car(), brick()]
    return _taught(shapes, tmp_path_factory.mktemp("alike"), orbit(2, (75, 35), 0.48), model)
