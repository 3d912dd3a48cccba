def fit_gallery(classes, network, jobs, step):
    return {}
