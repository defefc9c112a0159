"""The one way from a log to its findings. It knows no topic."""
