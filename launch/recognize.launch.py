"""Recognise taught objects in a live camera's images."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition, UnlessCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, PythonExpression
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    config = [FindPackageShare("vidrec_ros"), "config"]
    arguments = [
        DeclareLaunchArgument("model", description="The model file."),
        DeclareLaunchArgument("image", default_value="image", description="The image topic, without /compressed."),
        DeclareLaunchArgument("camera_info", default_value="camera_info", description="The calibration's topic."),
        DeclareLaunchArgument("depth_topic", default_value="", description="Empty: found by its name. none: no depth."),
        DeclareLaunchArgument("tf_topic", default_value="", description="The robot's TF, such as /robot1/tf."),
        DeclareLaunchArgument("namespace", default_value="", description="Of the nodes, their topics and TF frames."),
        DeclareLaunchArgument("use_sim_time", default_value="false", description="Follow /clock."),
        DeclareLaunchArgument("own_tracker", default_value="false", description="Track in the recognizer's process."),
        DeclareLaunchArgument("rviz", default_value="false", description="Also start RViz."),
        DeclareLaunchArgument(
            "params_file",
            default_value=PathJoinSubstitution([*config, "recognize.yaml"]),
            description="All other parameters.",
        ),
    ]
    namespace, own_tracker = LaunchConfiguration("namespace"), LaunchConfiguration("own_tracker")
    parameters = {
        "model": ParameterValue(LaunchConfiguration("model"), value_type=str),
        "depth_topic": ParameterValue(LaunchConfiguration("depth_topic"), value_type=str),
        "tf_topic": ParameterValue(LaunchConfiguration("tf_topic"), value_type=str),
        "use_sim_time": ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool),
        "own_tracker": ParameterValue(own_tracker, value_type=bool),
    }
    common = {
        "package": "vidrec_ros",
        "namespace": namespace,
        "parameters": [LaunchConfiguration("params_file"), parameters],
        "remappings": [(topic, LaunchConfiguration(topic)) for topic in ("image", "camera_info")],
        "output": "screen",
        "respawn": True,
        "respawn_delay": 1.0,
    }
    tf_topic = PythonExpression(["'", LaunchConfiguration("tf_topic"), "' or '/tf'"])
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", PathJoinSubstitution([*config, "vidrec.rviz"])],
        parameters=[{"use_sim_time": parameters["use_sim_time"]}],
        remappings=[("/tf", tf_topic), ("/tf_static", [tf_topic, "_static"])],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    tracker = Node(executable="tracker", condition=UnlessCondition(own_tracker), **common)
    return LaunchDescription([*arguments, tracker, Node(executable="recognizer", **common), rviz])
