# One object that locate found, and the ways to pick it.
ObjectPose object
Grasp[] grasps       # those that can be reached: the named ones, then the proposed ones, the best first
string why_no_grasp  # empty if there are grasps
float64 freedom      # from 0 to 1: the share of its grasps that the things around it leave free
