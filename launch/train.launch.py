"""Offer the `train` action."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("data_folder", description="Recordings are read only below this folder."),
        DeclareLaunchArgument("model_folder", description="Models are written only below this folder."),
        DeclareLaunchArgument("depth_topic", default_value="", description="Empty: found by its name. none: no depth."),
        DeclareLaunchArgument("namespace", default_value="", description="That of the recognizer to load models into."),
        DeclareLaunchArgument(
            "params_file",
            default_value=PathJoinSubstitution([FindPackageShare("vidrec_ros"), "config", "train.yaml"]),
            description="All other parameters.",
        ),
    ]
    given = {
        "depth_topic": ParameterValue(LaunchConfiguration("depth_topic"), value_type=str),
        "data_folders": ParameterValue([[LaunchConfiguration("data_folder")]], value_type=list[str]),
        "model_folder": ParameterValue(LaunchConfiguration("model_folder"), value_type=str),
    }
    trainer = Node(
        package="vidrec_ros",
        executable="trainer",
        namespace=LaunchConfiguration("namespace"),
        parameters=[LaunchConfiguration("params_file"), given],
        output="screen",
        respawn=True,
        respawn_delay=1.0,
    )
    return LaunchDescription([*arguments, trainer])
