# The direction from the object's origin to the camera, in the object frame. Radians.
float64 azimuth  # from +x toward +y, in [0, 2 pi)
float64 zenith   # from +z: 0 from above, pi / 2 level
