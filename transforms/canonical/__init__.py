"""Stage 1: bring one thread's code into a normal form.

Takes what the front end made. Leaves structured code with no exits and no collectives, in which
each loop whose trip count is settled on entry is a `For`, and arithmetic gives the GPU's results.
"""
