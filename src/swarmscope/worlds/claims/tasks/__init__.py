"""What a society works on: generated families and files, each with its checker."""
