// A stand-in for the part of XRT that the host program uses. Its "card" is the design, linked in.
// It keeps host and device memory apart, and insists that a buffer lies in its port's bank.
#pragma once
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "../card.h"

enum { XCL_BO_SYNC_BO_TO_DEVICE, XCL_BO_SYNC_BO_FROM_DEVICE, ERT_CMD_STATE_COMPLETED };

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
  size_t offset = 0;

  bo() = default;
  bo(device &, size_t bytes, int bank)
      : memory(new Memory{std::vector<char>(bytes), (char *)std::aligned_alloc(64, bytes), bank}) {}
  bo(const bo &parent, size_t bytes, size_t offset) : memory(parent.memory), offset(offset) {
    if (!bytes || offset + bytes > size()) std::abort();
  }
  size_t size() const { return memory->host.size(); }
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
  Card &card;

  kernel(device &, uuid &, const std::string &top) : card(cards().at(top)) {}
  int group_id(int port) const { return card.banks.at(port); }

  template <class... Ports> run operator()(Ports &...ports) {
    int port = 0;
    (check(ports, port++), ...);
    void *addresses[] = {pass(ports)...};
    card.run(addresses);
    return {};
  }

  template <class T> static void *pass(T &value) { return &value; }
  static void *pass(bo &buffer) { return buffer.memory->card + buffer.offset; }
  template <class T> void check(T &, int port) {
    if (sizeof(T) != card.port_bytes.at(port)) std::abort();
  }
  void check(bo &buffer, int port) {
    if (buffer.memory->bank != group_id(port)) std::abort();
  }
};

}  // namespace xrt
