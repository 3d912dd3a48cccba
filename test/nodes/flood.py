"""A large robot: 200 links at 100 Hz, each in a message of its own. The last is base_link to far_link."""

import signal
import struct
import time

import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from vidrec_ros.nodes.messages import header_at, pose_message, transform_message

STAMP = slice(8, 16)  # in a serialised message of one link


def main():
    rclpy.init()
    signals = []
    signal.signal(signal.SIGTERM, lambda *_: signals.append(True))
    publisher = rclpy.create_node("robot").create_publisher(TFMessage, "/tf", 100)
    children = [*(f"link{number}" for number in range(199)), "far_link"]
    links = [transform_message(header_at(0, "base_link"), child, pose_message(np.eye(4))) for child in children]
    messages = [bytearray(serialize_message(TFMessage(transforms=[link]))) for link in links]
    while not signals:
        now_ns = time.time_ns()
        for message in messages:
            message[STAMP] = struct.pack("<iI", *divmod(now_ns, 10**9))
            publisher.publish(bytes(message))
        time.sleep(max(0, 0.01 - (time.time_ns() - now_ns) / 1e9))
    rclpy.shutdown()


if __name__ == "__main__":
    main()
