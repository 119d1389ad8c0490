"""Questions about a recorded translation, answered for an example launch."""
