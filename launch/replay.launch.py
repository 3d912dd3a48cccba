"""Play a recording through the nodes, and stop at its end. Also takes the arguments of recognize.launch.py."""

import os

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, PythonExpression
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("model", description="The model file."),
        DeclareLaunchArgument("recording", description="A bag, a video or a folder of images."),
        DeclareLaunchArgument("image_topic", default_value="", description="For a bag that has several cameras."),
        DeclareLaunchArgument("rate", default_value="1.0", description="Speed, as a multiple of real time."),
        DeclareLaunchArgument("loop", default_value="false", description="Start again at the end."),
    ]
    recognize = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(
            PathJoinSubstitution([FindPackageShare("vidrec_ros"), "launch", "recognize.launch.py"])
        ),
        launch_arguments=[("model", LaunchConfiguration("model")), ("use_sim_time", "true")],
    )
    kinds = {"recording": str, "image_topic": str, "depth_topic": str, "tf_topic": str, "rate": float, "loop": bool}
    given = {name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, kind in kinds.items()}
    readers = PythonExpression(["1 if '", LaunchConfiguration("own_tracker"), "'.lower() == 'true' else 2"])
    # Raw images overrun Fast DDS's default segment, and hold up TF with them. A profile of the user's stays.
    profile = PathJoinSubstitution([FindPackageShare("vidrec_ros"), "config", "fastdds_large_images.xml"])
    has_profile = os.getenv("FASTRTPS_DEFAULT_PROFILES_FILE") or os.getenv("FASTDDS_DEFAULT_PROFILES_FILE")
    is_fast_dds_2 = os.getenv("ROS_DISTRO") in ("humble", "iron", "jazzy")
    variable = "FASTRTPS_DEFAULT_PROFILES_FILE" if is_fast_dds_2 else "FASTDDS_DEFAULT_PROFILES_FILE"
    tf_topic = PythonExpression(["'", LaunchConfiguration("tf_topic"), "' or '/tf'"])
    camera = [(topic, LaunchConfiguration(topic)) for topic in ("image", "camera_info")]
    player = Node(
        package="vidrec_ros",
        executable="player",
        namespace=LaunchConfiguration("namespace"),
        parameters=[LaunchConfiguration("params_file"), {**given, "clock": True, "subscribers": readers}],
        remappings=[*camera, ("/tf", tf_topic), ("/tf_static", [tf_topic, "_static"])],
        additional_env={} if has_profile else {variable: profile},
        output="screen",
        on_exit=Shutdown(),
    )
    return LaunchDescription([*arguments, recognize, player])
