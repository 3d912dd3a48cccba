#!/usr/bin/env python3
"""Locates an object, and has a running MoveIt plan the way to one of its grasps."""

import argparse
import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from moveit_msgs.action import MoveGroup
from moveit_msgs.msg import Constraints, MoveItErrorCodes, OrientationConstraint, PositionConstraint
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from shape_msgs.msg import SolidPrimitive

from vidrec_ros.nodes.client import CONNECT_TIMEOUT, LocateClient, NotLocated
from vidrec_ros.nodes.discovery import wait_for_discovery

POSITION_TOLERANCE, ANGLE_TOLERANCE = 0.001, 0.01  # metres, radians
PLANNING_TIME = 5.0  # seconds
SPEED = 0.1  # of the arm's limits


def constraints_at(grasp: PoseStamped, tool_frame: str) -> Constraints:
    position = PositionConstraint(header=grasp.header, link_name=tool_frame, weight=1.0)
    position.constraint_region.primitives = [
        SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[POSITION_TOLERANCE])
    ]
    position.constraint_region.primitive_poses = [grasp.pose]
    orientation = OrientationConstraint(
        header=grasp.header,
        link_name=tool_frame,
        orientation=grasp.pose.orientation,
        absolute_x_axis_tolerance=ANGLE_TOLERANCE,
        absolute_y_axis_tolerance=ANGLE_TOLERANCE,
        absolute_z_axis_tolerance=ANGLE_TOLERANCE,
        weight=1.0,
    )
    return Constraints(position_constraints=[position], orientation_constraints=[orientation])


def goal_for(constraints: Constraints, group: str, execute: bool) -> MoveGroup.Goal:
    goal = MoveGroup.Goal()
    goal.request.group_name = group
    goal.request.goal_constraints = [constraints]
    goal.request.start_state.is_diff = True  # from where the arm is
    goal.request.allowed_planning_time = PLANNING_TIME
    goal.request.max_velocity_scaling_factor = SPEED
    goal.request.max_acceleration_scaling_factor = SPEED
    goal.planning_options.planning_scene_diff.is_diff = True
    goal.planning_options.planning_scene_diff.robot_state.is_diff = True
    goal.planning_options.plan_only = not execute
    return goal


def send(node: Node, goal: MoveGroup.Goal) -> None:
    move_group = ActionClient(node, MoveGroup, "move_action")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if not wait_for_discovery(move_group, executor, CONNECT_TIMEOUT):
        sys.exit("no move_group offers move_action: start your robot's MoveIt first")
    sent = move_group.send_goal_async(goal)
    executor.spin_until_future_complete(sent)
    handle = sent.result()
    if not handle.accepted:
        sys.exit("move_group refused the goal")
    done = handle.get_result_async()
    try:
        executor.spin_until_future_complete(done)
    except KeyboardInterrupt:
        executor.spin_until_future_complete(handle.cancel_goal_async(), timeout_sec=CONNECT_TIMEOUT)
        sys.exit("asked move_group to cancel")
    if (code := done.result().result.error_code.val) != MoveItErrorCodes.SUCCESS:
        sys.exit(f"MoveIt failed with code {code}; see moveit_msgs/MoveItErrorCodes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("class_name")
    parser.add_argument("grasp")
    parser.add_argument("--group", required=True, help="MoveIt's planning group")
    parser.add_argument("--tool", required=True, help="the tool frame that the grasp was made for")
    parser.add_argument("--frame", default="base_link", help="a fixed frame")
    parser.add_argument("--timeout", type=float, default=5.0, help="seconds to locate the object")
    parser.add_argument("--execute", action="store_true", help="also move the arm")
    args = parser.parse_args(remove_ros_args()[1:])

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # or Ctrl-C could not cancel the goal
    client, node = LocateClient(), Node("move_to_grasp")
    try:
        grasp = client.grasp(args.class_name, args.grasp, args.frame, args.timeout)
        send(node, goal_for(constraints_at(grasp, args.tool), args.group, args.execute))
    except NotLocated as error:
        sys.exit(f"not located: {error}")
    finally:
        client.close()
        node.destroy_node()
        rclpy.shutdown()
    print("arrived" if args.execute else "planned; add --execute to move the arm")


if __name__ == "__main__":
    main()
