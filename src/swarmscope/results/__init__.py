"""What the commands return, and how a result is written to its folder and loaded again."""
