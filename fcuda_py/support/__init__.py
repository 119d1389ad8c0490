"""Plumbing that knows nothing of CUDA: decoding text, writing files, and room to recurse."""
