"""A search in the background waits for the frames, and nothing else does."""

from concurrent.futures import ThreadPoolExecutor, wait

from vidrec_ros.recognition import right_of_way
from vidrec_ros.recognition.right_of_way import RightOfWay, give_way


def test_work_in_the_gaps_waits_while_the_right_of_way_is_held(monkeypatch):
    monkeypatch.setattr(right_of_way, "LONGEST_WAIT", 60)
    way = RightOfWay()
    with ThreadPoolExecutor(2) as pool:
        with way.held():
            waiting, other = pool.submit(way.in_gaps, give_way), pool.submit(give_way)
            assert other.result(30) is None
            assert not wait([waiting], 0.1).done
        assert waiting.result(30) is None


def test_it_ends_even_if_there_is_no_gap():
    way = RightOfWay()
    with ThreadPoolExecutor(1) as pool, way.held():
        assert pool.submit(way.in_gaps, lambda: give_way() or "done").result(30) == "done"
