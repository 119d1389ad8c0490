"""Stage 10: give each on-chip array its memories.

Takes the whole grid's program, with live ranges that are final. Leaves a `Declare` for each array,
which states its banks and its kind of memory, so that the BRAM can be counted.
"""
