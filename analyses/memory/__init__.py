"""Questions about arrays: what an access touches, what depends on what, and banks."""
