#pragma once

// The C interface of libyoke_nvshmem.so. Calls use the current device.

#include <cstddef>

#include "transports/common/put_round.hpp"

extern "C" {

struct YokeNvshmemId {
  unsigned char bytes[128];
};

/// The functions that return a string return null on success, and otherwise describe the failure.
struct YokeNvshmem {
  const char* (*make_id)(YokeNvshmemId* id);
  const char* (*launch)(const yoke::detail::PutRound* round, bool by_blocks, void* stream);
  /// Check this after `start`, which reports success even if the ranks cannot reach each other. Any other call would
  /// then end the process.
  bool (*is_running)();
  // All ranks call the rest.
  const char* (*start)(const YokeNvshmemId* id, int rank, int ranks);
  const char* (*allocate)(std::size_t bytes, void** data);
  void (*release)(void* data);
  void (*finish)();
};

/// The module's one symbol. Its number changes with anything in this file or in put_round.hpp.
extern __attribute__((visibility("default"))) const YokeNvshmem yoke_nvshmem_2;
}
