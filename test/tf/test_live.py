"""Serialised messages, and what a live buffer keeps of them."""

import numpy as np
import pytest
from bagwriting import ROS2, Messages
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrec_ros.geometry import rigid
from vidrec_ros.tf.cdr import samples_in
from vidrec_ros.tf.errors import TransformConflict
from vidrec_ros.tf.live import LiveFeed

TICK = 10**7
names = st.text(st.characters(codec="utf-8"), max_size=9)
samples = st.tuples(names, names, st.integers(0, 2 * 10**18), st.tuples(*[st.floats(-9, 9)] * 3))


@settings(derandomize=True, max_examples=60)
@given(st.lists(samples, max_size=4), st.booleans(), st.integers(0, 200))
def test_a_serialised_message_is_read_as_it_was_written_as_far_as_it_goes(written, little_endian, cut):
    make = Messages()
    links = [make.tf(parent, child, rigid(np.eye(3), shift), stamp) for parent, child, stamp, shift in written]
    message = make.new("tf2_msgs/TFMessage", [link.transforms[0] for link in links])
    data = bytes(ROS2.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))
    expected = [(*names_and_stamp, (*shift, 0, 0, 0, 1)) for *names_and_stamp, shift in written]
    assert list(samples_in(data)) == expected
    part = list(samples_in(data[:cut]))
    assert part == expected[: len(part)]


def play(feed, ticks):
    pairs = [("base", "arm"), ("arm", "/camera"), ("base", "leg"), ("leg", "foot"), ("base", "ours/mug_slot0")]
    for tick in ticks:
        feed.add("/tf", [(*pair, tick * TICK, (tick**2, 0, 0, 0, 0, 0, 1)) for pair in pairs])


def test_only_needed_links_enter_the_buffer_and_any_other_serves_once_it_is_asked_for():
    feed = LiveFeed("ours/")
    play(feed, range(3))
    feed.need("camera", [])
    play(feed, range(3, 300))
    assert feed.buffer.lookup("base", "camera", 2 * TICK)[0, 3] == pytest.approx(2 * 2**2)
    assert (feed.buffer.newest("base", "camera"), feed.buffer.newest("base", "foot")) == (299 * TICK, 0)
    feed.need("camera", ["foot", "ours/mug_slot0"])
    play(feed, [300])
    assert feed.buffer.lookup("base", "foot", 290 * TICK)[0, 3] == pytest.approx(2 * 290**2)
    assert feed.buffer.frames == {"base", "arm", "camera", "leg", "foot"}


def test_only_a_link_of_the_camera_that_goes_back_starts_tf_anew():
    feed = LiveFeed("ours/")
    play(feed, [100])
    feed.need("camera", ["foot"])
    play(feed, [101])
    feed.add("/tf", [(parent, child, 0, (0, 0, 0, 0, 0, 0, 1)) for parent, child in [("base", "leg"), ("x", "arm")]])
    assert feed.buffer.newest("base", "camera") == 101 * TICK
    play(feed, [0])
    assert feed.buffer.newest("base", "camera") == 0


@pytest.mark.parametrize("behind", [30, 100, 10**6])
def test_two_publishers_whose_clocks_differ_are_named_until_one_stops(behind):
    feed, start = LiveFeed("ours/"), 2 * 10**6

    def publish(ticks, *delays):
        for tick in ticks:
            for delay in delays:
                feed.need("tool", [])
                feed.add("/tf", [("base", "tool", (start + tick - delay) * TICK, (bool(delay), 0, 0, 0, 0, 0, 1))])

    publish(range(20), behind, 0)
    with pytest.raises(TransformConflict, match="two publishers"):
        feed.buffer.lookup("base", "tool", (start + 18) * TICK)
    publish(range(20, 500), 0)
    assert feed.buffer.lookup("base", "tool", (start + 498) * TICK) == pytest.approx(np.eye(4))


def test_a_short_loop_is_not_taken_for_two_publishers():
    feed = LiveFeed("ours/")
    for _ in range(4):
        for tick in range(100, 150):
            feed.need("tool", [])
            feed.add("/tf", [("base", "tool", tick * TICK, (tick / 1000, 0, 0, 0, 0, 0, 1))])
    assert feed.buffer.lookup("base", "tool", 120 * TICK)[0, 3] == pytest.approx(0.12)
