"""The public functions, and the jobs that they share with the command line. Import from `mkl_sop`."""
