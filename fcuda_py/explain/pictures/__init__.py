"""Each module draws one kind of figure, as SVG or for Graphviz, and as text."""
