#include "splits.hpp"

namespace yoke::test {
namespace {

struct Remainder {
  YOKE_FUNCTION unsigned operator()(std::uint64_t key) const { return static_cast<unsigned>(key) % modulus; }
  unsigned modulus;
};

}  // namespace

void split(const SplitCall& call, const std::uint32_t* keys, const std::uint32_t* values, std::uint32_t* keys_out,
           std::uint32_t* values_out) {
  multisplit(call.stream, call.count, keys, values, keys_out, values_out, call.ways, Remainder{call.modulus},
             call.scratch);
}

void split(const SplitCall& call, const std::uint64_t* keys, std::uint64_t* keys_out, std::uint32_t* positions_out) {
  multisplit(call.stream, call.count, keys, Positions{}, keys_out, positions_out, call.ways, Remainder{call.modulus},
             call.scratch);
}

void split(const SplitCall& call, const std::uint8_t* keys, std::uint8_t* keys_out) {
  multisplit(call.stream, call.count, keys, keys_out, call.ways, Remainder{call.modulus}, call.scratch);
}

template <class Value>
void split_bytes(const SplitCall& call, const std::uint8_t* keys, const Value* values, std::uint8_t* keys_out,
                 Value* values_out) {
  multisplit(call.stream, call.count, keys, values, keys_out, values_out, call.ways, Remainder{call.modulus},
             call.scratch);
}
template void split_bytes(const SplitCall&, const std::uint8_t*, const Halves<3>*, std::uint8_t*, Halves<3>*);
template void split_bytes(const SplitCall&, const std::uint8_t*, const Halves<8>*, std::uint8_t*, Halves<8>*);

}  // namespace yoke::test
