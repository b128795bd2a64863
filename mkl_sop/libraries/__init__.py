"""Reference spectra, cleaned and joined to their structures. Private."""
