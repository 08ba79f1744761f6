#pragma once

// Relaxed atomic operations on 32- and 64-bit words, for code that runs on GPUs and CPUs.

#include <cstdint>
#include <type_traits>

#include <yoke/core/function.hpp>

namespace yoke::detail::table {

/// What an insertion does to the value of a key that is already there.
enum class Op : std::uint8_t { keep, sum, signed_sum, min, max, signed_min, signed_max };

YOKE_FUNCTION constexpr bool is_sum(Op op) { return op == Op::sum || op == Op::signed_sum; }

template <class Word>
YOKE_FUNCTION constexpr Word identity_of(Op op) {
  constexpr Word ones = ~Word{0};
  if (op == Op::signed_min) return ones >> 1;
  if (op == Op::signed_max) return ~(ones >> 1);
  return op == Op::min ? ones : 0;
}

template <class Word>
YOKE_FUNCTION constexpr Word combined(Op op, Word old, Word value) {
  if (op == Op::keep) return old;
  if (is_sum(op)) return old + value;
  const Word worst = identity_of<Word>(op);  // the better of two values is the one further from it
  return (value ^ worst) > (old ^ worst) ? value : old;
}

/// 1 if combining these wraps past the top of their range, -1 if past the bottom, and else 0.
template <class Word>
YOKE_FUNCTION constexpr int carry_of(Op op, Word old, Word value) {
  using Signed = std::make_signed_t<Word>;
  const Word sum = old + value;
  if (op == Op::sum) return sum < old;
  if (op != Op::signed_sum || static_cast<Signed>((old ^ sum) & (value ^ sum)) >= 0) return 0;
  return static_cast<Signed>(value) < 0 ? -1 : 1;
}

#ifdef YOKE_GPU_CODE

template <class Word>
using AtomicWord = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;

/// Returns what was there.
template <class Word>
YOKE_FUNCTION Word compare_and_swap(Word* word, Word expected, Word desired) {
  return atomicCAS(reinterpret_cast<AtomicWord<Word>*>(word), AtomicWord<Word>{expected}, AtomicWord<Word>{desired});
}

template <class Word>
YOKE_FUNCTION Word fetch_add(Word* word, std::type_identity_t<Word> amount) {
  return atomicAdd(reinterpret_cast<AtomicWord<Word>*>(word), AtomicWord<Word>{amount});
}

/// Returns the carry.
template <class Word>
YOKE_FUNCTION int combine_into(Word* word, Op op, Word value) {
  using Unsigned = AtomicWord<Word>;
  using Signed = std::make_signed_t<Unsigned>;
  if (is_sum(op)) return carry_of(op, fetch_add(word, value), value);
  if (op == Op::min) atomicMin(reinterpret_cast<Unsigned*>(word), static_cast<Unsigned>(value));
  if (op == Op::max) atomicMax(reinterpret_cast<Unsigned*>(word), static_cast<Unsigned>(value));
  if (op == Op::signed_min) atomicMin(reinterpret_cast<Signed*>(word), static_cast<Signed>(value));
  if (op == Op::signed_max) atomicMax(reinterpret_cast<Signed*>(word), static_cast<Signed>(value));
  return 0;
}

/// May return an old value.
template <class Word>
YOKE_FUNCTION Word peek(const Word* word) {
  return *word;
}

template <class Word>
YOKE_FUNCTION void poke(Word* word, Word value) {
  *word = value;
}

#else

template <class Word>
YOKE_FUNCTION Word compare_and_swap(Word* word, Word expected, Word desired) {
  __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

template <class Word>
YOKE_FUNCTION Word fetch_add(Word* word, std::type_identity_t<Word> amount) {
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

template <class Word>
YOKE_FUNCTION Word peek(const Word* word) {
  return __atomic_load_n(word, __ATOMIC_RELAXED);
}

template <class Word>
YOKE_FUNCTION void poke(Word* word, Word value) {
  __atomic_store_n(word, value, __ATOMIC_RELAXED);
}

template <class Word>
YOKE_FUNCTION int combine_into(Word* word, Op op, Word value) {
  if (is_sum(op)) return carry_of(op, fetch_add(word, value), value);
  for (Word old = peek(word); combined(op, old, value) != old;) old = compare_and_swap(word, old, value);
  return 0;
}

#endif

}  // namespace yoke::detail::table
