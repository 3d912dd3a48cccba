"""A scene as a MuJoCo model."""

from __future__ import annotations

import cv2
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from simulation import arm
from simulation.items import Item
from simulation.scenes import BIN_FLOOR, BIN_HEIGHT, BIN_WALL, CENTRE, Scene
from vidrec_ros.geometry import Array, Pose, quaternion_of
from vidrec_ros.synthetic.textures import mottled

TIMESTEP = 0.002
DENSITY = 250  # kg in a cubic metre
TOTE = np.array([0.5, -0.68, -0.25])  # the middle of its floor


def model_of(scene: Scene) -> mujoco.MjModel:
    pictures = {"table.png": mottled(np.random.default_rng(0), (125, 150, 175), 1024, 7)}
    assets, bodies = [], []
    for index, (item, pose) in enumerate(zip(scene.items, scene.poses, strict=True)):
        assets.append(_assets(f"item{index}", item))
        bodies.append(_body(f"item{index}", item, pose))
        pictures |= {f"item{index}_skin{number}.png": skin.picture for number, skin in enumerate(item.skins)}
    if scene.bin_size is not None:
        bodies.append(_bin("bin", CENTRE, scene.bin_size, BIN_HEIGHT))
    text = f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" impratio="10" noslip_iterations="2"/>
      <statistic extent="1" center="{_text(CENTRE)}"/>
      <visual>
        <headlight ambient=".45 .45 .45" diffuse=".15 .15 .15" specular="0 0 0"/>
        <quality shadowsize="2048" offsamples="4" numslices="16" numstacks="8"/>
        <map znear="0.02" zfar="10" shadowclip="0.8"/>
      </visual>
      <default>{arm.DEFAULTS}<mesh maxhullvert="100"/><material specular="0.1"/></default>
      <asset>
        <texture name="table" type="2d" file="table.png"/><material name="table" texture="table"/>
        <texture type="skybox" builtin="gradient" rgb1=".8 .82 .85" rgb2=".45 .47 .5" width="8" height="8"/>
        {"".join(assets)}
      </asset>
      <worldbody>
        <light directional="true" pos="{_text(CENTRE - 3 * scene.lamp)}" dir="{_text(scene.lamp)}"
               diffuse="{_text([np.linalg.norm(scene.lamp)] * 3)}" specular=".1 .1 .1"/>
        <camera name="onlooker" pos="1.8 -0.5 0.85" xyaxes="0.3 0.95 0 -0.44 0.14 0.89" fovy="44"/>
        <geom name="table" type="box" pos="0.6 0.1 -0.05" size="0.75 0.58 0.05" material="table"/>
        {_bin("tote", TOTE, np.array([0.5, 0.38]), 0.2)}
        {arm.BODIES}
        {"".join(bodies)}
      </worldbody>
      {arm.DRIVES}
    </mujoco>"""
    files = {name: cv2.imencode(".png", picture)[1].tobytes() for name, picture in pictures.items()}
    return mujoco.MjModel.from_xml_string(text, files)


def _assets(name: str, item: Item) -> str:
    parts = [f'<mesh name="{name}_piece{number}" vertex="{_text(piece)}"/>' for number, piece in enumerate(item.pieces)]
    for number, skin in enumerate(item.skins):
        own = f"{name}_skin{number}"
        faces = " ".join(map(str, skin.faces.ravel()))
        parts.append(f"""
          <texture name="{own}" type="2d" file="{own}.png"/><material name="{own}" texture="{own}"/>
          <mesh name="{own}" vertex="{_text(skin.vertices)}" face="{faces}" texcoord="{_text(skin.texels)}"/>""")
    return "".join(parts)


def _body(name: str, item: Item, pose: Pose) -> str:
    touched = f'group="3" density="{DENSITY}" condim="6" friction="0.6 0.003 0.0003"'
    geoms = [f'<geom type="mesh" mesh="{name}_piece{number}" {touched}/>' for number in range(len(item.pieces))]
    for own in (f"{name}_skin{number}" for number in range(len(item.skins))):
        geoms.append(f'<geom type="mesh" mesh="{own}" material="{own}" contype="0" conaffinity="0" density="0"/>')
    place = f'pos="{_text(pose[:3, 3])}" quat="{_text(np.roll(quaternion_of(pose), 1))}"'
    return f'<body name="{name}" {place}><freejoint/>{"".join(geoms)}</body>'


def _bin(name: str, centre: Array, inside: Array, height: float) -> str:
    x, y = inside / 2 + BIN_WALL / 2
    boxes = {f"{name}_floor": ((0, 0, BIN_FLOOR - 0.02), (x, y, 0.02))}
    for side in (-1, 1):
        boxes[f"{name}_x{side}"] = (side * x, 0, height / 2), (BIN_WALL / 2, y, height / 2)
        boxes[f"{name}_y{side}"] = (0, side * y, height / 2), (x, BIN_WALL / 2, height / 2)
    return "".join(
        f'<geom name="{own}" type="box" pos="{_text(centre + place)}" size="{_text(halves)}" rgba=".35 .42 .5 1"/>'
        for own, (place, halves) in boxes.items()
    )


def _text(numbers: ArrayLike) -> str:
    return " ".join(f"{number:.6f}" for number in np.ravel(numbers).tolist())
