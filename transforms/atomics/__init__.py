"""Stage 6: keep atomic updates on chip.

Takes a block's program with expanded scalars. Leaves the same, with the code that sets up and
merges the tables in `Kernel.before_grid` and `after_grid`.
"""
