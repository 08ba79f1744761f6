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

template <std::size_t Count>
using Halves = std::array<std::uint16_t, Count>;

/// For the pairs of types that splits.cpp instantiates.
template <class Key, class Value>
void split(const SplitCall& call, const Key* keys, const Value* values, Key* keys_out, Value* values_out);
void split(const SplitCall& call, const std::uint64_t* keys, std::uint64_t* keys_out, std::uint32_t* positions_out);
void split(const SplitCall& call, const std::uint8_t* keys, std::uint8_t* keys_out);

}  // namespace yoke::test
