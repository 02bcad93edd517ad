"""Boxes and masks by several workers: matching them, grading them, merging them, measuring them.

A busy frame has many objects, and somebody always differs on one. So the workers' marks are matched
into instances, and each instance has a vote of its own.
"""
