"""Stage 9: lower transfers to what a port does. Nothing else makes a `Request` or a `Response`.

Takes the whole grid's program. Leaves each transfer as bursts of words, or as a legal `memcpy`.
Stencils and decoupled threads get their bursts, FIFOs and width converters from here too.
"""
