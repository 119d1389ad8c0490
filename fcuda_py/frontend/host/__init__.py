"""Reads launches and their constants from host code, by its tokens and without parsing it."""
