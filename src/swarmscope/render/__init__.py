"""Showing a Document: as a page, in a terminal, and as Markdown."""
