# One object's surface, as moveit_msgs/CollisionObject takes it: pose for its pose, and mesh for one of its meshes.
int64 track_id
string class_name
bool graspable           # false: its pose is in doubt
geometry_msgs/Pose pose  # the object frame
shape_msgs/Mesh mesh     # in metres, in the object frame
