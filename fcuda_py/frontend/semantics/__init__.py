"""Syntax to typed IR, in one walk that also instantiates templates and inlines calls."""
