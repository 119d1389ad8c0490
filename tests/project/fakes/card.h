// The designs that are linked in, by their top functions.
#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

struct Card {
  std::function<void(void **)> run;
  std::vector<size_t> port_bytes;
  std::vector<int> banks;
};

inline std::map<std::string, Card> &cards() {
  static std::map<std::string, Card> all;
  return all;
}
