"""Installs the command line and the Python API with pip. colcon builds from CMakeLists.txt instead."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")
FROM_ROSDEP = [
    "jinja2>=3.0",
    "matplotlib>=3.5",
    "numpy>=1.21",
    "opencv-python-headless>=4.5.4",
    "pillow>=9.0",
    "pyyaml>=5.4",
    "scikit-image>=0.18",
    "scikit-learn>=0.23",
    "scipy>=1.8",
    "tqdm>=4.57",
]

setup(
    name="vidrec_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["vidrec_ros", "vidrec_ros.*"]),
    package_data={
        "vidrec_ros.evaluation": ["report.html"],
        "vidrec_ros.recognition": ["evidence.json", "tracks/uncertainty.json"],
    },
    install_requires=[*FROM_ROSDEP, *Path("requirements.txt").read_text().splitlines()],
    extras_require={"dask": ["distributed>=2025.1"]},
    entry_points={"console_scripts": ["vidrec = vidrec_ros.cli.main:main"]},
)
