"""Traces: from the exporters' shapes, through the conventions, to agents and their handoffs."""
