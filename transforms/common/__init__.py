"""Clean-ups and building blocks that serve several stages. They change no form of the IR."""
