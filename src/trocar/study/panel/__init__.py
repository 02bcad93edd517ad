"""A panel: invited raters who each answer about the same items blind, and then settle.

A panelist sees nobody else's answer until they have given all of their own. They then see the
panel's answers where those differ, and no answer that has been seen can be changed. They never see
a worker's answer, an expert's reference, or which operation an item is from.
"""
