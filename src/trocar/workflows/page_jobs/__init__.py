"""What the owner's pages start as jobs.

Each calls the workflow that its command calls, with a place inside the study for its results, and
logs what came of it in a sentence or two. The job's page shows those.
"""
