"""Other systems' files: one module for each format."""
