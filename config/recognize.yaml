# For recognize.launch.py and replay.launch.py: copy it, and pass the copy as params_file.
# These are the defaults. Each node takes the parameters that it knows; docs/interfaces.md lists them all.
/**:
  ros__parameters:
    # The camera
    transport: auto  # raw or compressed; auto prefers raw
    reliability: auto  # reliable or best_effort; auto matches the publisher
    rectified: false  # true for rectified images whose topic is not named as image_rect is

    # Frames
    target_frame: ""  # of all metric poses, such as base_link; empty for the camera's
    fixed_frame: ""  # in which objects stand still; empty for odom, or else the TF tree's root
    tf_timeout: 0.2  # seconds for which an image waits for its TF
    # support_plane: [0.0, 0.0, 1.0, 0.0]  # the table, as ax + by + cz + d = 0 in the fixed frame

    # Recognition
    window: 10  # frames that each estimate draws on
    grasp_tolerance_mm: 20.0  # what the gripper forgives; a less certain pose is not graspable
    grasp_tolerance_deg: 10.0
    max_points: 300  # trajectories
    pose_class: ""  # of the object on `pose`; empty for any
    provider: CPUExecutionProvider  # ONNX Runtime's; see docs/running.md

    # The gripper, for proposed and checked grasps; see docs/grasping.md
    gripper_opening_mm: 0.0  # 0: not described
    finger_length_mm: 45.0
    finger_width_mm: 22.0
    finger_thickness_mm: 12.0
    palm_width_mm: 150.0  # along the way that the fingers close
    palm_thickness_mm: 80.0
    palm_length_mm: 100.0
    fingertip_offset_mm: 0.0  # ahead of the tool frame, along its z
    closes_along_x: false  # of the tool frame; otherwise along its y
    approach_mm: 100.0
    clearance_mm: 5.0

    # Running
    autostart: true  # false under a lifecycle manager
    model_folder: ""  # load_model reads only below it; empty for the model's own folder
