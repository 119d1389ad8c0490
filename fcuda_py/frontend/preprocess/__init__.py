"""The C++ preprocessor: from text to tokens, noting what a missing header might change."""
