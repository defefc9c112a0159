"""Fitting scripted agents to the choices in a log, and checking them against it."""
