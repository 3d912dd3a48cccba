"""Transforms over time, without ROS."""
