#include "splits.hpp"

namespace yoke::test {
namespace {

struct Remainder {
  YOKE_FUNCTION unsigned operator()(std::uint64_t key) const { return static_cast<unsigned>(key) % modulus; }
  unsigned modulus;
};

}  // namespace

template <class Key, class Value>
void split(const SplitCall& call, const Key* keys, const Value* values, Key* keys_out, Value* values_out) {
  multisplit(call.stream, call.count, keys, values, keys_out, values_out, call.ways, Remainder{call.modulus},
             call.scratch);
}
template void split(const SplitCall&, const std::uint32_t*, const std::uint32_t*, std::uint32_t*, std::uint32_t*);
template void split(const SplitCall&, const std::uint8_t*, const Halves<3>*, std::uint8_t*, Halves<3>*);
template void split(const SplitCall&, const std::uint8_t*, const Halves<8>*, std::uint8_t*, Halves<8>*);

void split(const SplitCall& call, const std::uint64_t* keys, std::uint64_t* keys_out, std::uint32_t* positions_out) {
  multisplit(call.stream, call.count, keys, Positions{}, keys_out, positions_out, call.ways, Remainder{call.modulus},
             call.scratch);
}

void split(const SplitCall& call, const std::uint8_t* keys, std::uint8_t* keys_out) {
  multisplit(call.stream, call.count, keys, keys_out, call.ways, Remainder{call.modulus}, call.scratch);
}

}  // namespace yoke::test
