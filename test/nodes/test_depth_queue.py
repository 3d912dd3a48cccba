"""Which depth an image gets, and when it waits for it."""

import numpy as np
import pytest
from bagwriting import PERIOD_NS, Messages

from vidrec_ros.nodes.depth_queue import GRACE, LATE, DepthQueue
from vidrec_ros.recordings.depth import OUT_OF_STEP
from vidrec_ros.tf.buffer import stamp_of


def depth(stamp):
    return Messages().raw(np.ones((1, 1), np.uint16), "16UC1", stamp)


def play(frames, arriving):
    """`arriving` gives the stamps of the depth that comes just after an image. Which frames waited, and had depth."""
    queue, waited, served = DepthQueue(), [], []
    for number in range(frames):
        stamp = (number + 10) * PERIOD_NS
        queue.add_image(stamp)
        if waits := queue.is_coming(stamp, 0):
            waited.append(number)
            queue.add_depths(map(depth, arriving(number, stamp)))
        assert not queue.is_coming(stamp, GRACE)
        if (message := queue.take(stamp)) is not None:
            assert abs(stamp_of(message) - stamp) < 8e6
            served.append(number)
        if not waits:
            queue.add_depths(map(depth, arriving(number, stamp)))
    return queue, waited, served


def test_depth_that_follows_its_image_at_once_is_used():
    assert play(30, lambda number, stamp: [stamp + 10**6])[2] == list(range(30))


@pytest.mark.parametrize("every", [2, 3, 6])
def test_with_slower_depth_only_its_own_frames_wait(every):
    _, waited, served = play(120, lambda number, stamp: [stamp] * (number % every == 0))
    assert [n for n in waited if n >= 24] == [n for n in served if n >= 24] == list(range(24, 120, every))


@pytest.mark.parametrize(
    ("skew_ns", "cause"), [(-2 * PERIOD_NS, LATE), (-PERIOD_NS // 2, OUT_OF_STEP)], ids=["late", "skewed"]
)
def test_late_or_unsynchronised_depth_is_never_used_and_hardly_awaited(skew_ns, cause):
    queue, waited, served = play(1000, lambda number, stamp: [stamp + skew_ns])
    assert not served
    assert len(waited) <= 11
    assert queue.why_unpaired() == cause


def test_an_image_never_waits_once_the_next_has_come():
    queue = DepthQueue()
    queue.add_image(PERIOD_NS)
    assert queue.is_coming(PERIOD_NS, 0)
    queue.add_image(2 * PERIOD_NS)
    assert not queue.is_coming(PERIOD_NS, 0)


def test_depth_from_before_a_jump_in_time_is_forgotten():
    queue = DepthQueue()
    queue.add_image(2 * PERIOD_NS)
    queue.add_depths([depth(2 * PERIOD_NS)])
    queue.add_image(PERIOD_NS)
    queue.add_image(2 * PERIOD_NS)
    assert queue.take(2 * PERIOD_NS) is None
