"""Judging on a Dask cluster. The only importer of Dask."""
