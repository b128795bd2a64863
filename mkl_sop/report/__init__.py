"""Pages, figures and exports. Private."""
