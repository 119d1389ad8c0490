"""Stage 8: from one block's program to the whole grid's.

Takes a block's program. Leaves it within loops over the blocks, with its transfers hoisted, or
overlapped with computation in a dataflow loop.
"""
