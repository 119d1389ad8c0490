"""Stage 2: from one thread's code to one block's.

Takes canonical code. Leaves a block's program: regions (`Threads`), which hold the code between two
barriers, under control flow on which all threads agree.
"""
