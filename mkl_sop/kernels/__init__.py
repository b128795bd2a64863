"""Feature maps of spectra and of structures. Private."""
