"""What a release says of itself, as Markdown."""
