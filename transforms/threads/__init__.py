"""Stage 5: make each region ready to be a pipelined loop over its threads.

Takes a block's program. Leaves one whose inner loops are unrolled or outside the regions, and in
which no scalar carries a thread's value from one region to the next.
"""
