"""Make the ROS wheels in this environment fit to build on, and write the message packages they lack into FOLDER."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

# Names, order and types must equal upstream's, or these won't talk to other ROS programs.
MESSAGES = {
    "ffmpeg_image_transport_msgs": {
        "FFMPEGPacket": "std_msgs/Header header; int32 width; int32 height; string encoding; uint64 pts; uint8 flags; "
        "bool is_bigendian; uint8[] data"
    },
    "foxglove_msgs": {
        "CompressedVideo": "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format"
    },
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "vision_msgs": {
        "Point2D": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
        "ObjectHypothesis": "string class_id; float64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
        "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
        "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
        "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
        "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
    },
}
MANIFEST = """<package format="3">
  <name>{package}</name>
  <version>0.0.0</version>
  <description>The few types of {package} that vidrec_ros uses.</description>
  <maintainer email="vidrec_ros@example.invalid">The vidrec_ros project</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.19)
project({package})
foreach(dependency ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{dependency}} REQUIRED)
endforeach()
rosidl_generate_interfaces({package} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def repair_include_folders() -> None:
    """The wheels' CMake files name Python's and NumPy's headers on the machine that built them."""
    here = f'"{sysconfig.get_path("include")};{np.get_include()}"'
    for path in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', here, path.read_text()))


def write_message_packages(folder: Path) -> None:
    for package, messages in MESSAGES.items():
        (folder / package / "msg").mkdir(parents=True, exist_ok=True)
        files = {f"msg/{name}.msg": fields.replace("; ", "\n") + "\n" for name, fields in messages.items()}
        files["CMakeLists.txt"] = CMAKE_LISTS.format(package=package, files=" ".join(files))
        files["package.xml"] = MANIFEST.format(package=package)
        for name, text in files.items():
            (folder / package / name).write_text(text)


if __name__ == "__main__":
    repair_include_folders()
    write_message_packages(Path(sys.argv[1]))
