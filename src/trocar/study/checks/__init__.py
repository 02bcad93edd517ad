"""Checking what a study has stored, and repairing whatever can be worked out from the rest."""
