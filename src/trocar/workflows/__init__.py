"""One function a job. The command line and a notebook both call these."""
