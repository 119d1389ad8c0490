"""Stage 11: from regions to pipelined loops.

Takes a program with its storage bound. Leaves plain loops over threads and lanes, each with an
explicit directive, and no `threadIdx`.
"""
