"""Logs that list what was said, in order."""
