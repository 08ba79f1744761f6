#pragma once

// How a probe reads and writes cells: word by word, through marks named `yoke_read` and `yoke_write` that the library
// finds in its code. The mark of a word that the functor does not use is optimised away.

#include <yoke/stencil/detail/device/probe_operands.hpp>

// nvcc keeps probes with a file's other kernels. For AMD's GPUs, yoke-add-probes compiles them in a pass of their own.
#if defined(__CUDA_ARCH__) || defined(YOKE_PROBE_PASS)
#define YOKE_PROBES
#endif

namespace yoke::detail {

template <int Bytes>
struct ProbeWord;
template <>
struct ProbeWord<1> {
  using Type = unsigned char;
};
template <>
struct ProbeWord<2> {
  using Type = unsigned short;
};
template <>
struct ProbeWord<4> {
  using Type = unsigned;
};
template <>
struct ProbeWord<8> {
  using Type = std::uint64_t;
};

/// A cell is split into words of its alignment, so each member is one word unless it shares a word with smaller ones.
template <class T>
struct ProbeWords {
  using Word = typename ProbeWord<alignof(T) < 8 ? alignof(T) : 8>::Type;
  static constexpr int count = sizeof(T) / sizeof(Word);  // NOLINT(bugprone-sizeof-expression): T may be Word

  Word at[count];
};

#ifdef YOKE_AMD

// In LLVM's IR, a mark is a call of a function that is never defined.
extern "C" __device__ __attribute__((const, nomerge)) std::uint64_t yoke_read(int name, int dz, int dy, int dx);
extern "C" __device__ __attribute__((nomerge)) void yoke_write(int name, std::uint64_t word);

template <class Word>
__device__ __forceinline__ Word read_mark(int name, int dz, int dy, int dx) {
  return static_cast<Word>(yoke_read(name, dz, dy, dx));
}

template <class Word>
__device__ __forceinline__ void write_mark(int name, Word word) {
  yoke_write(name, word);
}

#else

// In PTX, it is an instruction that writes a register of that name, chosen only for its number of operands.
template <class Word>
__device__ __forceinline__ Word read_mark(int name, int dz, int dy, int dx) {
  if constexpr (sizeof(Word) == 8) {
    Word word;
    asm("{ .reg .b32 yoke_read; bfi.b32 yoke_read, %1, %2, %3, %4; mov.b64 %0, 0; }"
        : "=l"(word)
        : "r"(name), "r"(dz), "r"(dy), "r"(dx));
    return word;
  } else {
    unsigned word;
    asm("{ .reg .b32 yoke_read; bfi.b32 yoke_read, %1, %2, %3, %4; mov.b32 %0, 0; }"
        : "=r"(word)
        : "r"(name), "r"(dz), "r"(dy), "r"(dx));
    return static_cast<Word>(word);
  }
}

template <class Word>
__device__ __forceinline__ void write_mark(int name, Word word) {
  if constexpr (sizeof(Word) == 8) {
    asm volatile("{ .reg .b64 yoke_write; shl.b64 yoke_write, %0, %1; }" : : "l"(word), "r"(name));
  } else {
    asm volatile("{ .reg .b32 yoke_write; shl.b32 yoke_write, %0, %1; }" : : "r"(unsigned{word}), "r"(name));
  }
}

#endif

template <class T>
__device__ __forceinline__ T probe_read(int operand, int dz = 0, int dy = 0, int dx = 0) {
  using Word = typename ProbeWords<T>::Word;
  ProbeWords<T> words;
#pragma unroll
  for (int word = 0; word < words.count; ++word)
    words.at[word] = read_mark<Word>(first_mark + operand * max_probed_words + word, dz, dy, dx);
  return __builtin_bit_cast(T, words);
}

template <class T>
__device__ __forceinline__ void probe_write(int operand, const T& value) {
  static_assert(sizeof(ProbeWords<T>) == sizeof(T));  // nvcc 12 does not work this out for the cast by itself
  const auto words = __builtin_bit_cast(ProbeWords<T>, value);
#pragma unroll
  for (int word = 0; word < words.count; ++word)
    write_mark(first_mark + operand * max_probed_words + word, words.at[word]);
}

}  // namespace yoke::detail
