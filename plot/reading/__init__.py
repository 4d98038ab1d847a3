"""Files, as people really save them, into series."""
