"""Which result of locate a shown grasp belongs to."""

import numpy as np
import pytest

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import rigid
from vidrec_ros.nodes.located import Located, Results


def at(x):
    return rigid(np.eye(3), (x, 0, 0))


def located(*objects, clients=1, lasting=0.5):
    """One a second, each a class, a track id and a place."""
    results = Results()
    for second, (name, track_id, x) in enumerate(objects):
        results.add(Located(name, track_id, "base", at(x), 0.1, second - lasting, second), clients)
    return results


def meant(results, tool, class_name="", track_id=-1):
    try:
        result = results.newest(class_name, track_id)
        results.check_meant(class_name, track_id, at(tool))
    except VidrecError:
        return None
    return result.track_id


MUG, CARTON, OTHER_MUG = ("mug", 0, 0.0), ("carton", 1, 0.3), ("mug", 2, 0.3)


@pytest.mark.parametrize(
    ("results", "tool", "words", "track_id"),
    [
        (located(MUG, CARTON), 0.18, {}, 1),
        (located(MUG, CARTON), 0.1, {}, None),
        (located(MUG, CARTON, clients=2), 0.18, {}, None),
        (located(MUG, CARTON, clients=2), 0.28, {}, 1),
        (located(MUG, CARTON, lasting=2), 0.3, {}, None),
        (located(MUG, CARTON, lasting=2), 0.3, {"class_name": "mug"}, 0),
        (located(MUG, OTHER_MUG), 0.1, {"class_name": "mug"}, None),
        (located(MUG, OTHER_MUG), 0.3, {"track_id": 0}, 0),
        (located(MUG, OTHER_MUG), 0.1, {"class_name": "carton", "track_id": 0}, None),
        (located(MUG, ("mug", 5, 0.01), lasting=2), -0.1, {}, 5),
        (located(MUG, ("carton", 1, 0.05)), -0.1, {}, 1),
        (located(MUG, ("carton", 1, 0.1)), -0.1, {}, None),
        (located(MUG, ("mug", 0, 0.3)), 0.1, {}, 0),
    ],
)
def test_a_grasp_goes_to_the_last_result_unless_another_may_be_meant(results, tool, words, track_id):
    assert meant(results, tool, **words) == track_id


def test_another_request_ends_the_use_only_of_what_it_concerns():
    results = located(MUG, CARTON)
    results.asked_again()
    assert (meant(results, 0.3), meant(results, 0.3, "carton")) == (None, 1)
    results.end("carton")
    assert (meant(results, 0.3, "carton"), meant(results, 0, "mug")) == (None, 0)


def test_a_result_that_has_ended_still_keeps_its_grasp_from_another_object():
    results = located(MUG)
    results.end()
    results.add(Located("carton", 1, "base", at(0.3), 0.1, 5, 6), 1)
    assert (meant(results, 0), meant(results, 0, "mug"), meant(results, 0.3)) == (None, None, 1)
