// A stand-in for the part of XRT that the host program uses. Its "card" is the design, linked in.
// It keeps host and device memory apart, and insists that a buffer lies in its port's bank.
#pragma once
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

enum { XCL_BO_SYNC_BO_TO_DEVICE, XCL_BO_SYNC_BO_FROM_DEVICE, ERT_CMD_STATE_COMPLETED };

extern "C" void card(void **ports);

namespace xrt {

struct uuid {};

struct device {
  explicit device(unsigned) {}
  uuid load_xclbin(const std::string &) { return {}; }
};

struct bo {
  struct Memory {
    std::vector<char> host;
    char *card;
    int bank;
  };
  std::shared_ptr<Memory> memory;

  bo() = default;
  bo(device &, size_t bytes, int bank)
      : memory(new Memory{std::vector<char>(bytes), (char *)std::aligned_alloc(64, bytes), bank}) {}
  template <class T> T map() { return memory->host.data(); }
  void sync(int way) {
    std::vector<char> &host = memory->host;
    if (way == XCL_BO_SYNC_BO_TO_DEVICE) std::memcpy(memory->card, host.data(), host.size());
    else std::memcpy(host.data(), memory->card, host.size());
  }
};

struct run {
  int wait() { return ERT_CMD_STATE_COMPLETED; }
};

struct kernel {
  kernel(device &, uuid &, const std::string &) {}
  static int group_id(int port) { return std::vector<int>{BANKS}[port]; }

  template <class... Ports> run operator()(Ports &...ports) {
    int port = 0;
    (check(ports, port++), ...);
    void *addresses[] = {pass(ports)...};
    card(addresses);
    return {};
  }

  template <class T> static void *pass(T &value) { return &value; }
  static void *pass(bo &buffer) { return buffer.memory->card; }
  template <class T> static void check(T &, int) {}
  static void check(bo &buffer, int port) {
    if (buffer.memory->bank != group_id(port)) std::abort();
  }
};

}  // namespace xrt
