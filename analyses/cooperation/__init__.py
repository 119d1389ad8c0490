"""Questions about threads that rely on one another without a barrier: locks, flags and warps."""
