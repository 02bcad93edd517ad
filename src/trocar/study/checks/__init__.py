"""Verifying what a study has stored, and making again what follows from the rest."""
