"""What the other tests rely on."""

import signal

from rcl_interfaces.srv import ListParameters
from std_msgs.msg import Bool


def test_a_node_that_is_slow_to_discover_its_caller_still_answers(rig):
    tracker = rig.start("tracker")
    rig.says("tracker", "")
    tracker.popen.send_signal(signal.SIGSTOP)
    for number in range(1000):  # it must hear of these listeners before it hears of the caller's
        rig.node.create_subscription(Bool, f"topic{number}", print, 1)
    tracker.popen.send_signal(signal.SIGCONT)
    assert "max_points" in rig.call(ListParameters, "tracker/list_parameters").result.names
