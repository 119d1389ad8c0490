"""Polynomials and integer sets, to and from IR. sympy and isl stay in this folder."""
