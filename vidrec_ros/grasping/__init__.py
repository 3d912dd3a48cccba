"""From recognised objects to ways to pick them, with a parallel gripper."""
