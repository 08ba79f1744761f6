#pragma once

// Relaxed atomic operations on a device's memory.

#include <yoke/core/detail/prelude.hpp>
#ifdef SYCL_LANGUAGE_VERSION
#include <yoke/runtime/detail/sycl_loops.hpp>
#endif

namespace yoke::detail {

// NOLINTBEGIN(readability-non-const-parameter): the built-in functions write through them
/// Returns the word as it was before.
YOKE_FUNCTION std::int64_t atomic_add(std::int64_t* word, std::int64_t amount) {
#ifdef YOKE_GPU_CODE
  return static_cast<std::int64_t>(
      atomicAdd(reinterpret_cast<unsigned long long*>(word), static_cast<unsigned long long>(amount)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return SyclAtomic<std::int64_t, sycl::memory_scope::device>(*word).fetch_add(amount);
#else
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

YOKE_FUNCTION void atomic_max(std::uint64_t* word, std::uint64_t value) {
#ifdef YOKE_GPU_CODE
  atomicMax(reinterpret_cast<unsigned long long*>(word), static_cast<unsigned long long>(value));
#elif defined(__SYCL_DEVICE_ONLY__)
  SyclAtomic<std::uint64_t, sycl::memory_scope::device>(*word).fetch_max(value);
#else
  std::uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace yoke::detail
