"""Grading, agreement and consensus, as plain functions over marks and tables."""
