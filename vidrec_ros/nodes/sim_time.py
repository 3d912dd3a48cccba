"""A node's time. A simulator sends /clock a thousand times a second, so it is read only when the time is needed."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from vidrec_ros.nodes.inputs import Polled, drain


def now_of(node: Node) -> Time:
    """Use this in place of the node's clock, which stands still between two calls."""
    for subscription in node.subscriptions:
        if subscription.msg_type is Clock:  # rclpy's own, for as long as use_sim_time is set
            for entity in (subscription, *subscription.event_handlers):  # Fast DDS wakes these for each message too
                entity.callback_group = Polled()
            for message in drain(subscription):
                subscription.callback(message)
    return node.get_clock().now()
