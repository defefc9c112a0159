"""The hidden code: agents pool clues in private messages, and may follow one another."""
