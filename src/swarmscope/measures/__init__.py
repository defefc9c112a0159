"""Log in, findings out. Native and imported logs are treated alike."""
