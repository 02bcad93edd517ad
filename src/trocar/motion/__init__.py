"""Following instruments through frames, and measuring how they move.

Everything here takes and returns arrays and tables, and reads no files.
"""
