"""Prolific's API, and what Trocar asks of it. Nothing here knows a database or a web page."""
