"""From one memory of bytes, which is what C++ has, to the IR's variables and arrays of scalars."""
