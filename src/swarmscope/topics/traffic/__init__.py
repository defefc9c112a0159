"""Who writes to whom: hubs, cliques, loops, and what is never used."""
