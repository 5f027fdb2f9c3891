"""From input files to output files: chunks, threads, output directories and Dask."""
