"""Reading video, and choosing frames from it."""
