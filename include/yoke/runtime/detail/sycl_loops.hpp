#pragma once

// How every SYCL kernel is launched, and the loops of <yoke/runtime/parallel.hpp>.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include <sycl/sycl.hpp>

#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/fold.hpp>
#include <yoke/runtime/detail/launch.hpp>

namespace yoke::detail {

/// The work-items of a group, unless a kernel says otherwise.
inline constexpr int sycl_lanes = fold_lanes;

template <class T, sycl::memory_scope Scope>
using SyclAtomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>;

/// A hash of the source file's name, which becomes part of each kernel's name. DPC++ finds a kernel by its mangled
/// name, and that is the same for functors of one name in the anonymous namespaces of two files. Without the hash, one
/// would silently run in place of the other.
constexpr std::uint64_t sycl_file_number = [] {
  std::uint64_t number = 0;
  for (const char letter : std::string_view(__BASE_FILE__)) number = number * 1099511628211 + letter;
  return number;
}();

template <class Body, std::uint64_t File>
struct SyclItems {
  void operator()(sycl::nd_item<1> item) const { body(item); }
  Body body;
};

template <class Body, std::uint64_t File>
struct SyclGroups {
  /// Bytes, because the type may have a constructor.
  struct alignas(typename Body::Shared) Storage {
    std::byte bytes[sizeof(typename Body::Shared)];
  };

  void operator()(sycl::nd_item<1> item) const { body(item, reinterpret_cast<Body::Shared&>(storage[0])); }
  Body body;
  sycl::local_accessor<Storage> storage;
};

/// Calls `body(item)` in `groups` work-groups. If the body declares a type `Shared`, it also receives an object of that
/// type in its group's local memory.
template <int Lanes = sycl_lanes, class Body>
void submit_groups(sycl::handler& handler, std::size_t groups, const Body& body) {
  const sycl::nd_range<1> range(groups * Lanes, Lanes);
  if constexpr (requires { typename Body::Shared; }) {
    handler.parallel_for(range, SyclGroups<Body, sycl_file_number>{body, {1, handler}});
  } else {
    handler.parallel_for(range, SyclItems<Body, sycl_file_number>{body});
  }
}

template <int Lanes = sycl_lanes, class Body>
void launch_groups(const Stream& stream, std::size_t groups, const Body& body,
                   std::span<const MemoryAccess> accesses = {}) {
  if (groups == 0) return;
  launch(stream, SyclKernel{[groups, body](void* handler) {
           submit_groups<Lanes>(*static_cast<sycl::handler*>(handler), groups, body);
         }},
         accesses);
}

/// Combines a value from each of a group's work-items in the order of fold.hpp. The first work-item gets the outcome.
template <class T, class Combine>
T fold_group(const sycl::nd_item<1>& item, T (&lanes)[sycl_lanes], T mine, const Combine& combine) {
  const std::size_t lane = item.get_local_id(0);
  lanes[lane] = mine;
  for (std::size_t half = sycl_lanes / 2; half > 0; half /= 2) {
    sycl::group_barrier(item.get_group());
    if (lane < half) lanes[lane] = mine = combine(mine, lanes[lane + half]);
  }
  sycl::group_barrier(item.get_group());  // so that `lanes` can be used again
  return mine;
}

template <class Body>
struct SyclFor {
  void operator()(const sycl::nd_item<1>& item) const {
    const auto index = static_cast<std::int64_t>(item.get_global_id(0));
    if (index < count) body(index);
  }
  std::int64_t count;
  Body body;
};

template <class Fold>
struct SyclFold {
  using Value = Fold::Value;
  using Shared = Value[sycl_lanes];

  void operator()(const sycl::nd_item<1>& item, Shared& lanes) const {
    Value mine = fold.identity;
    for (auto index = static_cast<std::int64_t>(item.get_global_id(0)); index < fold.count;
         index += fold.blocks * fold_lanes) {
      const Value term = fold.term(index);
      mine = fold.combine(mine, term);
    }
    mine = fold_group(item, lanes, mine, fold.combine);
    if (item.get_local_id(0) == 0) fold.results[item.get_group(0)] = mine;
  }
  Fold fold;
};

template <class Body>
void launch_for_on_sycl(const Stream& stream, std::int64_t count, const Body& body,
                        std::span<const MemoryAccess> accesses) {
  launch_groups(stream, ceil_div<std::int64_t>(count, sycl_lanes), SyclFor<Body>{count, body}, accesses);
}

template <class Fold>
void launch_fold_on_sycl(const Stream& stream, const Fold& fold, std::span<const MemoryAccess> accesses) {
  launch_groups(stream, fold.blocks, SyclFold<Fold>{fold}, accesses);
}

}  // namespace yoke::detail
