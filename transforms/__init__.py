"""IR to IR. Each folder is a stage, and a kernel passes through them in this order:

    canonical regions space restructure buffers threads atomics lanes grid axi storage pipelines
    functions

`batching`, `stencil` or `decoupling` may take the place of those from `restructure` to `axi`.
`common` holds what several stages use. A pass is a function with the name of its module.
"""
