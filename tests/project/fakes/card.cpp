// The stand-ins' card: the design's C++, called with the address of each port's value or buffer.
#include <design_call.h>

#include DESIGN

static void **given;

void **fcuda_harness::load_ports(const size_t *, int) { return given; }

extern "C" void card(void **ports) {
  given = ports;
  fcuda_harness::call<PORTS>(TOP);
}
