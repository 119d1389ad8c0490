"""IR to IR. Each folder is a stage, and a kernel passes through them in this order:

    canonical regions restructure buffers threads atomics lanes grid axi storage pipelines functions

`space` may come after `regions`, and give the kernel a launch of another shape.
`stencil` or `decoupling` may take the place of those from `restructure` to `axi`. `common` holds
what several stages use. A pass is a function with the name of its module.
"""
