"""The ordered passes of each -O level."""

from __future__ import annotations

from collections.abc import Callable

from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.transforms.barrier_check import check_barriers
from fcuda_py.transforms.binding import bind_memories
from fcuda_py.transforms.collectives import expand_collectives
from fcuda_py.transforms.counted_loops import count_loops
from fcuda_py.transforms.exits import remove_exits
from fcuda_py.transforms.grid_loops import add_grid_loops
from fcuda_py.transforms.launch import specialise_launch
from fcuda_py.transforms.masks import mask_divergent_control
from fcuda_py.transforms.pipelining import pipeline_innermost_loops
from fcuda_py.transforms.ports import assign_ports
from fcuda_py.transforms.private_values import keep_private_values
from fcuda_py.transforms.regions import form_regions
from fcuda_py.transforms.simplify import remove_dead_code, simplify
from fcuda_py.transforms.thread_loops import make_thread_loops
from fcuda_py.transforms.webs import split_webs

Observer = Callable[[str, Kernel], None]
PASS_NAMES = ("regions",)


def lower(kernel: Kernel, options: Options, log: Log, observer: Observer | None) -> Kernel:
    kernel = expand_collectives(kernel)
    kernel = simplify(specialise_launch(kernel))
    kernel = simplify(split_webs(remove_exits(check_barriers(kernel, log))))
    kernel = simplify(split_webs(count_loops(kernel)))
    kernel = form_regions(mask_divergent_control(kernel))
    kernel = remove_dead_code(split_webs(keep_private_values(kernel, log)))
    kernel = bind_memories(add_grid_loops(kernel), 32768)
    kernel = pipeline_innermost_loops(make_thread_loops(kernel, False))
    return assign_ports(kernel, find_part(options.part), options.depths, log)
