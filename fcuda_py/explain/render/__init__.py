"""A document as a web page, or as text for a terminal."""
