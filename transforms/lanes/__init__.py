"""Stage 7: choose how much happens in one cycle.

Takes a block's program with expanded scalars. Leaves each port with a width, each region with its
lanes, and each array that the lanes use with its banks, in `Kernel.partitions`.
"""
