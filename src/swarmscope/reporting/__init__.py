"""Showing an analysis: as a result object, in the terminal, and as a page with figures."""
