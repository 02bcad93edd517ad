"""Models that find things: boxes and key points, or masks."""
