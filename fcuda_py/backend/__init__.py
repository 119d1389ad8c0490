"""IR to text: the C++ printer, and what is needed to build its output."""
