string name
geometry_msgs/Pose pose  # where the tool frame goes, in the same frame as the object's pose
