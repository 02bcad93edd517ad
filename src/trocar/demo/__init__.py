"""The whole job on rendered video, with simulated workers."""
