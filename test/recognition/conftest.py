from dataclasses import replace

import pytest
from things import plain

from vidrec_ros import Recognizer, load_model, teach
from vidrec_ros.synthetic import Clip, car, mug, orbit, place, write_bag
from vidrec_ros.synthetic.solids import Hull, Shape


@pytest.fixture(scope="session")
def model(model_path):
    return load_model(model_path)


@pytest.fixture(scope="session")
def recognizer(model):
    return Recognizer(model)


def _taught(shapes, folder, path):
    for room, shape in enumerate(shapes):
        write_bag(Clip([place(shape, heading_deg=130 * room)], path, 120, room=room), folder / shape.name / str(room))
    return teach(folder, jobs=2)[0]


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
    return _taught([car(seed) for seed in range(3)], tmp_path_factory.mktemp("cars"), orbit(2, (76, 42)))


@pytest.fixture(scope="session")
def large_car():
    """Another member, half as large again."""

    def enlarged(hull):
        return Hull(hull.corners * 1.5, hull.planes * (1, 1, 1, 1.5))

    return Shape.centred("car", *(replace(solid, hull=enlarged(solid.hull)) for solid in car(7).solids))
