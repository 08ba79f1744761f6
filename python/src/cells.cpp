#include <limits>

#include <yoke/runtime/parallel.hpp>

#include "cells.hpp"

// The kernels branch on the element type at run time, so that two of them cover all types. That costs little, because
// they are bound by memory.

namespace yoke::python {
namespace {

using Kind = ElementType::Kind;
constexpr double infinity = std::numeric_limits<double>::infinity();

YOKE_FUNCTION std::byte* nth(const Cells& cells, std::int64_t number) {
  const std::int64_t row = number / cells.size[2];
  return cells.at({row / cells.size[1], row % cells.size[1], number % cells.size[2]});
}

template <class T>
YOKE_FUNCTION T& as(std::byte* cell) {
  return *reinterpret_cast<T*>(cell);
}

YOKE_FUNCTION std::uint64_t bits_of(std::byte* cell, std::size_t size) {
  if (size == 8) return as<std::uint64_t>(cell);
  return size == 4 ? as<std::uint32_t>(cell) : size == 2 ? as<std::uint16_t>(cell) : as<std::uint8_t>(cell);
}

YOKE_FUNCTION void store_bits(std::byte* cell, std::size_t size, std::uint64_t bits) {
  if (size == 8) as<std::uint64_t>(cell) = bits;
  if (size == 4) as<std::uint32_t>(cell) = static_cast<std::uint32_t>(bits);
  if (size == 2) as<std::uint16_t>(cell) = static_cast<std::uint16_t>(bits);
  if (size == 1) as<std::uint8_t>(cell) = static_cast<std::uint8_t>(bits);
}

YOKE_FUNCTION double value_of(std::byte* cell, const ElementType& type) {
  if (type.kind == Kind::floating) return type.size == 8 ? as<double>(cell) : as<float>(cell);
  const std::uint64_t bits = bits_of(cell, type.size);
  if (type.kind != Kind::signed_integer) return static_cast<double>(bits);
  const std::size_t spare = 64 - 8 * type.size;
  return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

struct Convert {
  Cells to;
  Cells from;
  bool is_same_type;

  YOKE_FUNCTION void operator()(std::int64_t number) const {
    std::byte* const target = nth(to, number);
    std::byte* const source = nth(from, number);
    if (is_same_type) {
      store_bits(target, to.type.size, bits_of(source, from.type.size));
    } else if (to.type.kind != Kind::floating) {
      as<std::uint8_t>(target) = value_of(source, from.type) != 0 ? 1 : 0;
    } else if (to.type.size == 8) {
      as<double>(target) = value_of(source, from.type);
    } else {
      as<float>(target) = static_cast<float>(value_of(source, from.type));
    }
  }
};

struct Magnitude {
  Cells cells;

  YOKE_FUNCTION double operator()(std::int64_t number) const {
    const double value = value_of(nth(cells, number), cells.type);
    return value >= 0 ? value : value < 0 ? -value : infinity;
  }
};

struct Greater {
  YOKE_FUNCTION double operator()(double a, double b) const { return a > b ? a : b; }
};

}  // namespace

void convert(const Cells& to, const Cells& from, const Stream& stream) {
  parallel_for(stream, to.count(), Convert{to, from, to.type == from.type});
  stream.sync();
}

double greatest_magnitude(const Cells& cells, const Stream& stream) {
  double greatest = 0;
  parallel_reduce(stream, cells.count(), &greatest, Magnitude{cells}, Greater{}, 0);
  stream.sync();
  return greatest;
}

}  // namespace yoke::python
