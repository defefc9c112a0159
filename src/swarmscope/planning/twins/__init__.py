"""Twins: scripted agents that are fitted to a log, and checked against it."""
