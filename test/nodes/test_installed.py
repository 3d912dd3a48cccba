"""What differs where ROS is installed: a simulator's clock, a container's shared memory, a failing transition."""

import re
from pathlib import Path

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nodes.rig import IS_FAST_DDS
from rclpy.executors import TimeoutException
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from vidrec_ros.action import Locate

from vidrec_ros.nodes.messages import header_at
from vidrec_ros.nodes.sim_time import now_of

PROFILE = Path(__file__).parents[2] / "config" / "fastdds_large_images.xml"
DOCKER_SHARED_MEMORY = 64 * 2**20


def test_a_failed_transition_is_reported_with_its_cause_and_can_be_tried_again(rig):
    recognizer = rig.start("recognizer", ["camera_info:=image"])  # one topic cannot have two types
    status = rig.says("recognizer", "could not activate")
    assert (status.level, "subscription" in status.message) == (status.ERROR, True)
    assert "could not activate" in recognizer.log
    assert rig.call(GetState, "recognizer/get_state").current_state.label == "inactive"
    assert "could not activate" in rig.act(Locate, "locate").message
    assert not rig.call(ChangeState, "recognizer/change_state", transition=Transition(label="activate")).success
    assert rig.call(ChangeState, "recognizer/change_state", transition=Transition(label="cleanup")).success
    assert rig.says("recognizer", "not active").level == status.OK


def test_sim_time_wakes_no_node_and_is_fresh_when_it_is_read(rig):
    rig.node.set_parameters([Parameter("use_sim_time", value=True)])
    clock = rig.node.create_publisher(Clock, "/clock", 10)

    def tell(stamp_ns):
        clock.publish(Clock(clock=header_at(stamp_ns, "").stamp))

    rig.until(lambda: now_of(rig.node).nanoseconds == 5, lambda: tell(5))
    rig.within(0.3, lambda: False)
    waits = []

    def tell_before_each_wait():
        waits.append(tell(6))

    with pytest.raises(TimeoutException):
        rig.node.executor.wait_for_ready_callbacks(0.2, condition=tell_before_each_wait)
    assert len(waits) < 10
    rig.until(lambda: now_of(rig.node).nanoseconds == 6)


@pytest.mark.skipif(not IS_FAST_DDS, reason="the middleware is not Fast DDS")
def test_the_profile_for_large_images_leaves_room_in_a_container(rig):
    rig.environment |= {f"{name}_DEFAULT_PROFILES_FILE": str(PROFILE) for name in ("FASTDDS", "FASTRTPS")}
    tracker = rig.start("tracker")
    rig.says("tracker", "")
    maps = Path(f"/proc/{tracker.popen.pid}/maps").read_text()
    sizes = [Path(name).stat().st_size for name in set(re.findall(r"/dev/shm/fast[a-z]+_[0-9a-f]{16}\b", maps))]
    assert max(sizes) > 2 * 1920 * 1080 * 3
    assert sum(sizes) < 0.6 * DOCKER_SHARED_MEMORY
