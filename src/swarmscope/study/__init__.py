"""From a study file to a log: reading, planning and executing."""
