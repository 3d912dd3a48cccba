def detect_symmetry(lesson):
    return 1
