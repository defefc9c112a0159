"""The figures about cascades."""
