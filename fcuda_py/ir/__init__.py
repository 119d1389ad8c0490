"""The one immutable IR that serves from the front end to the printer."""
