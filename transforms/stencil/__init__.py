"""Stencil pipelines: one scan over the image, in which each element crosses the chip's edge once.

    dst[y * w + x] = f(src[(y - 1) * w + x], src[y * w + x + 1], ...)

      =>   read_src -> unpack_src -> compute -> pack_dst -> write_dst
              words        groups             groups      words

`remove_halo_threads`, `grid_to_nest` and `split_flat_axis` make one nest of grid and threads.
`scan_axes` picks its axes and windows, `sizing` its lanes and line buffers, and `scan_addresses`
the addresses of a pass. `stream_stencil` joins the `compute` task to the tasks that move its data.
A pointwise kernel is the case in which every window is one element.

This takes the place of stages 3 to 9. It takes a block's program, and leaves dataflow tasks.
"""
