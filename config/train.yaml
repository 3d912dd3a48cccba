# For train.launch.py: copy it, and pass the copy as params_file. These are the defaults.
/**:
  ros__parameters:
    weights: ""  # a folder with the network's weights, for a robot that can't reach the model hub
    image_topic: ""  # only for bags that have several cameras
    camera_info_topic: ""
    tf_topic: ""  # only for bags that have several robots
    rectified: false  # true for rectified images whose topic is not named as image_rect is
    fixed_frame: ""  # in which the object stands still; empty for odom, or else the TF tree's root
