"""Vitis HLS projects: writing one, and reading the reports that Vitis leaves in it."""
