"""One thread's IR for a small kernel, without running the rest of the pipeline."""

from support import dim3, kernel

from fcuda_py.driver.compile import load_program
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.options.settings import apply_settings
from fcuda_py.transforms.canonical.remove_exits import remove_exits
from fcuda_py.transforms.canonical.specialise_launch import specialise_launch
from fcuda_py.transforms.common.simplify import propagate, simplify
from fcuda_py.transforms.common.split_webs import split_webs

PARAMETERS = "const int *x, int *y, volatile int *flag, int *count, int n"


def with_exits(body, block=64):
    log, options = Log(), Options(block=dim3(block))
    read = load_program(Source("test.cu", kernel(body, PARAMETERS)), options, log).kernel(
        None, None
    )
    return propagate(specialise_launch(apply_settings(read, options, log)[0]))


def thread_code(body, block=64):
    return simplify(split_webs(remove_exits(with_exits(body, block))))


def names(symbols):
    return {symbol.name for symbol in symbols}
