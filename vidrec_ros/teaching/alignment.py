def align(lessons, network, step):
    return len(lessons)
