"""`fcuda explain`: how one kernel became its design.

`record` keeps what the compiler made, and `facts` question it. `sections` tell the answers as a
`document`, with `pictures`. `render` sets that as a page or as text.
"""
