#!/usr/bin/env python3
"""Locates an object, and prints where the tool must go for one of its grasps."""

import argparse
import sys

import rclpy
from rclpy.utilities import remove_ros_args

from vidrec_ros.nodes.client import LocateClient, NotLocated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("class_name")
    parser.add_argument("grasp")
    parser.add_argument("--frame", default="base_link")
    parser.add_argument("--timeout", type=float, default=5.0, help="seconds")
    args = parser.parse_args(remove_ros_args()[1:])

    rclpy.init()
    client = LocateClient()
    try:
        goal = client.grasp(args.class_name, args.grasp, args.frame, args.timeout)
    except NotLocated as error:
        sys.exit(f"not located: {error}")
    finally:
        client.close()
        rclpy.shutdown()

    at, turn = goal.pose.position, goal.pose.orientation
    print(f"frame: {goal.header.frame_id}")
    print(f"position: [{at.x:.4f}, {at.y:.4f}, {at.z:.4f}]")
    print(f"orientation: [{turn.x:.4f}, {turn.y:.4f}, {turn.z:.4f}, {turn.w:.4f}]")


if __name__ == "__main__":
    main()
