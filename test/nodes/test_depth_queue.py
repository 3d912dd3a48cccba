"""Which depth a frame gets. It takes what has come, and never waits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from bagwriting import PERIOD_NS, Messages, picture

from vidrec_ros import Frame, VidrecError
from vidrec_ros.nodes import depth_queue
from vidrec_ros.nodes.depth_queue import LATE, UNSERVED, DepthQueue
from vidrec_ros.nodes.messages import compressed_depth_message, header_at
from vidrec_ros.recordings.depth import OUT_OF_STEP
from vidrec_ros.tf.buffer import stamp_of

IMAGE = picture()


@pytest.fixture
def queue():
    with ThreadPoolExecutor(1) as decompressor:
        yield DepthQueue(decompressor)


def depth(stamp):
    return Messages().raw(np.ones((1, 1), np.uint16), "16UC1", stamp)


def play(queue, frames, arriving, in_time=True):
    """`arriving` gives the stamps of the depth that comes just after an image. Whose depth each frame got."""
    served = {}
    for number in range(frames):
        stamp = (number + 10) * PERIOD_NS
        queue.add_image(stamp)
        depths = list(map(depth, arriving(number, stamp)))
        queue.add_depths(depths if in_time else [])
        if taken := queue.take(Frame(IMAGE, stamp, number)):
            owner, arrival = taken
            assert abs(stamp_of(arrival) - owner.stamp_ns) < 8e6
            served[number] = owner.index
        queue.add_depths([] if in_time else depths)
    return served


def test_depth_that_follows_its_image_at_once_is_used(queue):
    assert play(queue, 30, lambda number, stamp: [stamp + 10**6]) == {n: n for n in range(30)}


def test_depth_that_just_misses_its_frame_goes_to_the_next(queue):
    assert play(queue, 30, lambda number, stamp: [stamp], in_time=False) == {n: n - 1 for n in range(1, 30)}


@pytest.mark.parametrize("every", [2, 3, 6])
def test_slower_depth_serves_only_its_own_frames(queue, every):
    served = play(queue, 120, lambda number, stamp: [stamp] * (number % every == 0))
    assert served == {n: n for n in range(0, 120, every)}


@pytest.mark.parametrize(
    ("skew_ns", "cause"), [(-UNSERVED * PERIOD_NS, LATE), (-PERIOD_NS // 2, OUT_OF_STEP)], ids=["late", "skewed"]
)
def test_very_late_or_unsynchronised_depth_is_never_used(queue, skew_ns, cause):
    assert not play(queue, 200, lambda number, stamp: [stamp + skew_ns])
    assert queue.why_unpaired() == cause


def test_depth_from_before_a_jump_in_time_is_forgotten(queue):
    queue.add_image(2 * PERIOD_NS)
    queue.add_depths([depth(2 * PERIOD_NS)])
    queue.add_image(PERIOD_NS)
    queue.add_image(2 * PERIOD_NS)
    assert queue.take(Frame(IMAGE, 2 * PERIOD_NS)) is None


def test_compressed_depth_is_decoded_once_and_off_the_frames_thread(queue, monkeypatch):
    threads, begun, decode = [], threading.Semaphore(0), depth_queue.decode_depth

    def watched(message):
        threads.append(threading.current_thread())
        begun.release()
        return decode(message)

    monkeypatch.setattr(depth_queue, "decode_depth", watched)
    good, bad = (compressed_depth_message(np.full((48, 64), 0.7), header_at(n * PERIOD_NS, "")) for n in (1, 2))
    bad.data = bad.data[:40]
    for message in (good, bad):
        queue.add_depths([message])
        assert begun.acquire(timeout=30)
    assert queue.take(Frame(IMAGE, PERIOD_NS))[1].metres() == pytest.approx(0.7)
    with pytest.raises(VidrecError, match="damaged"):
        queue.take(Frame(IMAGE, 2 * PERIOD_NS))[1].metres()
    assert len(threads) == 2
    assert threading.current_thread() not in threads
