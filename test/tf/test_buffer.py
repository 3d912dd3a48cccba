import math

import numpy as np
import pytest
from bagwriting import Messages
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrec_ros.geometry import about_z, invert, quaternion_of, rigid, rotation_from_vector
from vidrec_ros.tf.buffer import MAX_LIVE_LINKS, TransformBuffer
from vidrec_ros.tf.errors import TransformError, TransformPending

SECOND = 10**9
vectors = st.tuples(*[st.floats(-1.5, 1.5)] * 3)


def at(x=0.0, y=0.0, z=0.0):
    return rigid(np.eye(3), (x, y, z))


def tree(*links, history_s=None):
    """Each link is parent, child, pose and a stamp in seconds, or None for static."""
    buffer = TransformBuffer(history_s)
    for parent, child, pose, seconds in links:
        buffer.add_message(Messages().tf(parent, child, pose, round((seconds or 0) * SECOND)), static=seconds is None)
    return buffer


@settings(derandomize=True, max_examples=50)
@given(vectors, vectors, vectors, st.floats(0, 1), st.sampled_from([1, -1]))
def test_interpolation_follows_the_shorter_arc(start, turn, shift, share, sign):
    def pose(progress):
        rotation = rotation_from_vector(start) @ rotation_from_vector(np.multiply(turn, progress))
        return rigid(rotation, np.multiply(shift, progress))

    buffer = TransformBuffer()
    buffer.add("a", "b", SECOND, [*shift, *(sign * quaternion_of(pose(1)))])  # out of order, too
    buffer.add("a", "b", 0, [0, 0, 0, *quaternion_of(pose(0))])
    assert buffer.lookup("a", "b", round(share * SECOND)) == pytest.approx(pose(share), abs=1e-4)


def test_a_lookup_goes_through_the_common_ancestor_only():
    camera, table = at(1, 2, 3) @ about_z(0.4), about_z(2) @ at(y=1)
    buffer = tree(("/base", "/camera", camera, None), ("base", "table", table, 5), ("map", "base", at(9), 99))
    assert buffer.lookup("table", "/camera", 5 * SECOND) == pytest.approx(invert(table) @ camera)
    assert (buffer.newest("table", "camera"), buffer.newest("base", "camera")) == (5 * SECOND, None)


def test_it_never_extrapolates_nor_bridges_a_silence():
    buffer = tree(*[("base", "tool", at(x), seconds) for x, seconds in [(0, 1), (0, 4), (1, 7)]])
    assert buffer.lookup("base", "tool", 2 * SECOND) == pytest.approx(at(0))
    for seconds, kind, cause in [
        (0.9, TransformError, "starts"),
        (5, TransformError, "silent"),
        (7.1, TransformPending, "ends"),
    ]:
        with pytest.raises(kind, match=f"'base' to 'tool'.*{cause}"):
            buffer.lookup("base", "tool", round(seconds * SECOND))


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([("base", "camera", at(), 1)], "base"),
        ([("world", "camera", at(z=1), None)], "world"),
        ([("map", "odom", at(), 1), ("odom", "base", at(), 1), ("base", "camera", at(), None)], "odom"),
        ([("map", "r1/odom", at(), 1), ("r1/odom", "camera", at(), 1)], "r1/odom"),
        ([("odom", "cart", at(), 1), ("base", "camera", at(), 1)], "base"),
    ],
)
def test_the_fixed_frame_is_odom_or_the_root(links, expected):
    assert tree(*links).fixed_frame("camera") == expected


def test_a_cameras_own_frames_count_as_no_tf_unless_asked_for():
    buffer = tree(("camera_link", "camera", at(y=0.015), None), ("base", "tool", at(1), 1))
    with pytest.raises(TransformError, match="no link from 'base' to 'camera_link'"):
        buffer.fixed_frame("camera")
    with pytest.raises(TransformError, match="end at 'base' and 'camera_link'"):
        buffer.fixed_frame("camera", "tool")
    assert buffer.fixed_frame("camera", "/camera_link") == "camera_link"


def test_invalid_transforms_and_loops_do_no_harm():
    buffer = tree(("a", "b", at(1), 1), ("b", "a", at(-1), 1))
    for values in ([0] * 7, [math.nan, 0, 0, 0, 0, 0, 1]):
        buffer.add("a", "b", SECOND, values)
    assert buffer.chain("b") == ["b", "a"]
    assert buffer.lookup("a", "b", SECOND) == pytest.approx(at(1))


def test_a_live_buffer_is_bounded_and_follows_a_loop_in_time():
    buffer = tree(("w", "base", at(), None), *[("base", "tool", at(t), t) for t in range(1, 30)], history_s=5)
    assert buffer.find("w", "tool", 20 * SECOND) is None
    assert buffer.find("w", "tool", 25 * SECOND) == pytest.approx(at(25))
    buffer.add("base", "tool", SECOND, [7, 0, 0, 0, 0, 0, 1])
    assert buffer.newest("w", "tool") == SECOND
    for number in range(MAX_LIVE_LINKS + 10):
        buffer.add("base", f"object{number}", number, [0, 0, 0, 0, 0, 0, 1])
    assert len(buffer.links) == MAX_LIVE_LINKS
    assert "tool" in buffer.frames
    buffer.reset()
    assert buffer.links == [("w", "base", True)]
