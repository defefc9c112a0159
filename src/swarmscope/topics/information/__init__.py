"""What the messages say: facts recovered, words used, and repeats."""
