"""Cascades of claims: their sizes, who makes them, and how they grow with the society."""
