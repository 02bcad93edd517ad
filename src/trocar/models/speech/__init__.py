"""Speech to timed text, with Whisper."""
