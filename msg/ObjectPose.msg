# One object in one image. A field means nothing while its has_ flag is false.
int64 track_id
string class_name
float64 confidence  # the chance that class and viewpoint are right
bool accepted       # false: only the best guess for a box hint
Box box
string second_class  # another class that fits about as well; empty if there is none

# The direction from the object's origin to the camera, in the object frame. Radians.
bool has_viewpoint
float64 azimuth           # from +x toward +y, in [0, 2 pi)
float64 zenith            # from +z: 0 from above, pi / 2 level
bool ambiguous            # another class or other viewpoints fit about as well, or the confidence is below 0.8
Viewpoint[] alternatives  # those viewpoints

bool has_view_cluster  # for classes taught without angles
int32 view_cluster -1

bool has_pose
geometry_msgs/PoseWithCovariance pose  # the object frame in the header's frame; covariance[0] is -1 if not known
geometry_msgs/Vector3 size             # extent along the object's axes, in metres
bool distance_uncertain                # a category's member whose size is not yet measured

bool has_resting_pose  # false without TF's up, and for an object that leans or is held
int32 resting_pose -1  # the side on which it lies, numbered as by `vidrec inspect`

bool graspable  # this pose may move an arm: measured now, without a close rival, precise enough, and not contradicted
string why_not  # why it is not graspable, and what would help; empty if it is
Grasp[] grasps  # the class's named grasps, scaled with a category's member; empty unless graspable
string tf_frame  # its name in TF, which passes to another object once this one is lost; empty unless graspable
