"""The search in a process of its own."""

import multiprocessing
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from vidrec_ros import SearchProcess, VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.recognition.detection.search import Request, Search
from vidrec_ros.recognition.gallery import Gallery


@pytest.fixture
def frame(carton_clip):
    return next(iter(carton_clip))[0]


@pytest.fixture
def searcher(model):
    """And its process."""
    others = multiprocessing.active_children()
    with closing(SearchProcess(model)) as searcher:
        [process] = set(multiprocessing.active_children()) - set(others)
        yield searcher, process
    process.join(30)
    assert not process.is_alive()


def test_it_finds_what_a_search_in_place_finds(model, searcher, frame):
    in_place = Search(Gallery.from_model(model, Network.from_model(model)), alone=False)
    [expected], [found] = in_place.run(Request(frame)).found, searcher[0].submit(Request(frame)).result().found
    assert found.label == expected.label
    assert found.pose == pytest.approx(expected.pose, abs=1e-3)

    nothing_new = np.zeros((60, 80), bool)
    assert not searcher[0].submit(Request(frame, known=[found], fresh=nothing_new)).result().found
    [again] = searcher[0].submit(Request(frame, doubtful=[found], fresh=nothing_new)).result().found
    assert again.pose == pytest.approx(found.pose, abs=0.02)


def test_it_outlives_a_fault_and_its_own_death(searcher, frame):
    searcher, process = searcher
    with pytest.raises(AttributeError):
        searcher.submit(Request(frame, doubtful=[None])).result()
    assert searcher.submit(Request(frame)).result().found
    process.kill()
    process.join()
    assert searcher.submit(Request(frame)).result().found


def test_a_model_that_cannot_run_is_refused_at_once(model):
    with pytest.raises(VidrecError, match="network is missing"):
        SearchProcess(replace(model, shared={}))
