"""Stage 12: from one body to Vitis's functions.

Takes scheduled loops. Leaves the top function's ports with their interfaces, and calls of a
function for each task and each core. That is what the backend prints.
"""
