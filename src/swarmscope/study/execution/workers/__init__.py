"""Where batches are played: in this process, in local ones, or on a Dask cluster."""
