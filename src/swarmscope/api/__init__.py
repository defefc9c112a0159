"""One function for each command, shared by Python and the command line."""
