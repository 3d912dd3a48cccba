"""Where an object is, its class, and roughly its pose."""
