"""Before paying for a study: dry runs, power, twins and forks."""
