# Published for every processed image, empty when nothing is seen.
std_msgs/Header header  # the image's stamp, and the frame of the poses: target_frame, or else the camera's
string camera_frame     # viewpoints and boxes belong to this camera
ObjectPose[] objects
