"""Stencil pipelines: one scan over the image, in which each element crosses the chip's edge once.

    dst[y * w + x] = f(src[(y - 1) * w + x], src[y * w + x + 1], ...)

      =>   read_src -> unpack_src -> compute -> pack_dst -> write_dst
              words        groups             groups      words

`unstaging`, `folding` and `unflattening` make one nest of grid and threads. `scans` picks its axes,
and `analyses.windows` finds its windows. `sizing` picks lanes and line buffers, and `layout` the
addresses of a pass. `movers`, `gearboxes` and `compute` make the tasks, which `assembly` joins. A
pointwise kernel is the case in which every window is one element.
"""
