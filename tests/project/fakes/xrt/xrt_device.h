// A stand-in for the part of XRT that the host program uses. Its "card" is the design, linked in.
// It keeps host and device memory apart, and insists that a buffer lies in its port's bank.
#pragma once
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

enum { XCL_BO_SYNC_BO_TO_DEVICE, XCL_BO_SYNC_BO_FROM_DEVICE, ERT_CMD_STATE_COMPLETED };

void card() asm(TOP);  // the top function, whatever its parameters

namespace xrt {

struct uuid {};

struct device {
  explicit device(unsigned) {}
  uuid load_xclbin(const std::string &) { return {}; }
};

struct bo {
  struct Memory {
    std::vector<char> host, card;
    int bank;
  };
  std::shared_ptr<Memory> memory;

  bo() = default;
  bo(device &, size_t bytes, int bank)
      : memory(new Memory{std::vector<char>(bytes), std::vector<char>(bytes), bank}) {}
  template <class T> T map() { return memory->host.data(); }
  void sync(int way) { way == XCL_BO_SYNC_BO_TO_DEVICE ? memory->card = memory->host : memory->host = memory->card; }
};

struct run {
  int wait() { return ERT_CMD_STATE_COMPLETED; }
};

struct kernel {
  kernel(device &, uuid &, const std::string &) {}
  int group_id(int port) { return port; }

  template <class... Ports> run operator()(Ports &...ports) {
    int port = 0;
    (check(ports, port++), ...);
    reinterpret_cast<void (*)(decltype(pass(ports))...)>(card)(pass(ports)...);
    return {};
  }

  template <class T> static T pass(T &value) { return value; }
  static char *pass(bo &buffer) { return buffer.memory->card.data(); }
  template <class T> static void check(T &, int) {}
  static void check(bo &buffer, int port) {
    if (buffer.memory->bank != port) std::abort();
  }
};

}  // namespace xrt
