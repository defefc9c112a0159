"""Finding the words of one text in another."""
