"""Tables and HTML pages. Private."""
