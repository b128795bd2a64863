"""Tables of any delimiter or layout, and a study's areas and samples."""
