"""Comparing a study's cells: hypotheses, effects of factors, and published values."""
