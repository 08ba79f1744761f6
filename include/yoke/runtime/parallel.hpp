#pragma once

// Parallel loops over a functor. The functor is copied to the device, and its call operator must be a const
// YOKE_FUNCTION. In a file that nvcc or a SYCL compiler compiles, the loops run on any device of that build. In a file
// that a host compiler compiles, they run on cpu and sim devices, and throw Unavailable on others.

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/core/function.hpp>
#include <yoke/runtime/detail/integer_sum.hpp>
#include <yoke/runtime/detail/loops.hpp>

namespace yoke {

/// Memory that a functor uses, such as `MemoryAccess::read(x, n)`. Declaring it is optional. It lets `sim` check the
/// order of streams, and turns a missing peer access on a GPU into an exception.
using MemoryAccess = detail::MemoryAccess;

inline namespace YOKE_COMPILER_NAMESPACE {

/// Calls `body(index)` for each index from 0 to `count` - 1, concurrently and in any order.
template <class Body>
void parallel_for(const Stream& stream, std::int64_t count, const Body& body, std::vector<MemoryAccess> accesses = {}) {
  static_assert(std::is_trivially_copyable_v<Body>, "yoke: a functor must be trivially copyable; give it pointers");
  detail::launch_for(stream, count, body, std::move(accesses));
}

/// Combines `term(index)` for each index, and copies the outcome to `result`, which is any pointer, in stream order.
/// `combine(a, b)` is commutative and leaves `a` as it is when `b` is `identity`. The order of combining depends on
/// `count` alone, so equal terms give equal bits on every device. With `std::plus` it is `parallel_sum`.
template <class T, class Term, class Combine>
void parallel_reduce(const Stream& stream, std::int64_t count, T* result, const Term& term, const Combine& combine,
                     std::type_identity_t<T> identity, std::vector<MemoryAccess> accesses = {}) {
  static_assert(std::is_trivially_copyable_v<detail::Fold<T, Term, Combine>>,
                "yoke: a reduction's value and functors must be trivially copyable");
  static_assert(sizeof(T) <= 128, "yoke: a reduction's value has at most 128 bytes");
  if constexpr (detail::SignedSum<T, Combine>) {
    const auto store = [&](const detail::Int128* total) { detail::store_signed_sum(result, sizeof(T), total, stream); };
    detail::fold_terms(stream, count, detail::WidenedTerm<T, Term>{term}, detail::Add{}, detail::Int128{},
                       std::move(accesses), store);
  } else {
    const auto store = [&](const T* total) { copy(result, total, sizeof(T), stream); };
    detail::fold_terms(stream, count, term, combine, identity, std::move(accesses), store);
  }
}

/// A sum of signed integers is exact: the call waits for it, and throws InputError if it does not fit a `T`. A sum of
/// unsigned ones is modular.
template <class T, class Term>
void parallel_sum(const Stream& stream, std::int64_t count, T* result, const Term& term,
                  std::vector<MemoryAccess> accesses = {}) {
  parallel_reduce(stream, count, result, term, detail::Add{}, T{}, std::move(accesses));
}

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke
