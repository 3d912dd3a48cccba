string name              # empty for a grasp that was proposed from the shape
geometry_msgs/Pose pose  # where the tool frame goes, in the same frame as the object's pose

# The rest is given in an Instance, and means nothing while checked is false.
bool checked                    # the gripper can come in without hitting anything that is known
geometry_msgs/Vector3 approach  # the direction in which it comes in, of length one
geometry_msgs/Pose pregrasp     # where that straight way begins
float64 opening                 # metres between the fingers on the way in; any more was not checked
float64 width                   # metres of the object between them; NaN if a named grasp misses the taught shape
float64 score                   # from 0 to 1; 1 for a named grasp
