"""In place of stages 3 to 9, for threads whose loops end as their data decide.

Takes a block's program. Leaves a dataflow region for the whole grid: an engine that interleaves
many threads, and tasks that store its results.
"""
