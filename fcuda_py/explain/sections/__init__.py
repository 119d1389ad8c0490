"""The parts of the story. Each module has a function from a `Record` to a `Section`."""
