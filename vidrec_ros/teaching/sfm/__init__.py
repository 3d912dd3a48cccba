"""Structure from motion, as a source of posed views where there is no TF."""
