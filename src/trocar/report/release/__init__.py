"""The Markdown pages that describe a released data set or model."""
