#pragma once

// The multisplits under test, compiled apart because nvcc is slow on GoogleTest. A key goes the way `key % modulus`.

#include <array>
#include <cstddef>
#include <cstdint>

#include <yoke/collective/multisplit.hpp>

namespace yoke::test {

struct SplitCall {
  const Stream& stream;
  MultisplitScratch& scratch;
  std::size_t count;
  int ways;
  unsigned modulus;
};

void split(const SplitCall& call, const std::uint32_t* keys, const std::uint32_t* values, std::uint32_t* keys_out,
           std::uint32_t* values_out);
void split(const SplitCall& call, const std::uint64_t* keys, std::uint64_t* keys_out, std::uint32_t* positions_out);
void split(const SplitCall& call, const std::uint8_t* keys, std::uint8_t* keys_out);

template <std::size_t Count>
using Halves = std::array<std::uint16_t, Count>;

/// For values of three and of eight halves.
template <class Value>
void split_bytes(const SplitCall& call, const std::uint8_t* keys, const Value* values, std::uint8_t* keys_out,
                 Value* values_out);

}  // namespace yoke::test
