"""Stage 3: reshape loops, regions and shared arrays, so that buffers and lanes will suit them.

Takes and leaves a block's program, whose threads still access global memory directly. A loop
optimisation that works on the source's own loops belongs here.
"""
