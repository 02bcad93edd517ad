"""Following instruments through frames, and measuring how they move.

Arrays and tables in and out.
"""
