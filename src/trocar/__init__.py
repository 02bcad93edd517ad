"""Surgical video to a crowd-labelled data set, and that to a model that writes instructions."""

__version__ = "0.1.0"
