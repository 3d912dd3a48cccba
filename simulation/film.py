"""A sped-up video of the cell, with the recognizer's view in its corner."""

from __future__ import annotations

from pathlib import Path

import cv2
from PIL import Image as Picture
from sensor_msgs.msg import Image

from simulation.driver import Driver
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import decode_image

SIZE, INSET = (480, 360), (176, 132)
RATE = 10  # pictures in a second of the video
COLOURS = 128


class Film:
    def __init__(self, driver: Driver) -> None:
        self.caption, self.speed = "", 1.0
        self._driver, self._taken_ns = driver, 0
        self._pictures: list[Picture.Image] = []
        self._inset: Array | None = None
        driver.node.create_subscription(Image, "debug_image", self._note_view, 1)

    def take(self) -> None:
        """Call it at every step."""
        if not self.caption or self._driver.now_ns - self._taken_ns < 1e9 * self.speed / RATE:
            return
        self._taken_ns = self._driver.now_ns
        picture = cv2.resize(self._driver.camera.picture("onlooker"), SIZE, interpolation=cv2.INTER_AREA)
        if self._inset is not None:
            picture[-INSET[1] :, -INSET[0] :] = self._inset
        text = f"{self.caption}, {self.speed:g}x"
        cv2.putText(picture, text, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
        self._pictures.append(Picture.fromarray(picture[..., ::-1]))

    def save(self, path: Path) -> None:
        """As a GIF, which a README can show. With one palette, what stands still is stored once."""
        samples = self._pictures[:: max(1, len(self._pictures) // 12)]
        sheet = Picture.new("RGB", (SIZE[0], SIZE[1] * len(samples)))
        for row, sample in enumerate(samples):
            sheet.paste(sample, (0, row * SIZE[1]))
        palette = sheet.quantize(COLOURS, Picture.Quantize.MAXCOVERAGE, kmeans=1)
        first, *rest = (picture.quantize(palette=palette, dither=Picture.Dither.NONE) for picture in self._pictures)
        first.save(path, save_all=True, append_images=rest, duration=1000 // RATE, loop=0, optimize=True)

    def _note_view(self, image: Image) -> None:
        self._inset = cv2.resize(decode_image(image), INSET, interpolation=cv2.INTER_AREA)
