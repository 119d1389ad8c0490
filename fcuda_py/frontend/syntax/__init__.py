"""Tokens to syntax trees: the slicer finds declarations, and the parser reads those asked for."""
