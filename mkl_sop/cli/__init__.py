"""The mkl-sop command. Private."""
