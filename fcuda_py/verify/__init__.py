"""Holding a design against the CUDA source that it came from.

The source runs on a small CUDA runtime of ours, built by g++. Nothing here uses the translator's
preprocessor, parser, types or library, so that a fault in those shows as a mismatch.
"""
