"""The ROS 2 nodes: thin shells on the core, and the only code that imports rclpy."""
