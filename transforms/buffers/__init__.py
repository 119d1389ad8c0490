"""Stage 4: decide what is kept on chip.

Takes a block's program. Leaves one in which regions access buffers where they can, and a `Transfer`
before or after the region moves each buffer's tile.
"""
