#pragma once

// Where the functors of <yoke/runtime/parallel.hpp> become kernels.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/fold.hpp>
#include <yoke/runtime/detail/launch.hpp>

#ifdef YOKE_GPU_COMPILER
#include <yoke/runtime/detail/loops.cuh>
#elif defined(SYCL_LANGUAGE_VERSION)
#include <yoke/runtime/detail/sycl_loops.hpp>
#endif

namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE {

template <class Body>
void launch_for(const Stream& stream, std::int64_t count, const Body& body, std::vector<MemoryAccess> accesses) {
  if (count <= 0) return;
#ifdef YOKE_GPU_COMPILER
  if (runs_device_form(stream.device())) return launch_for_on_gpu(stream, count, body, accesses);
#elif defined(SYCL_LANGUAGE_VERSION)
  if (runs_device_form(stream.device())) return launch_for_on_sycl(stream, count, body, accesses);
#endif
  constexpr std::int64_t tasks_per_thread = 8;  // so that threads that finish early can even out the work
  const std::int64_t chunk = ceil_div(count, tasks_per_thread * stream.device().info().processors);
  const auto run = [body, count, chunk](std::int64_t task) {
    const Body local = body;  // a local copy, so that the compiler knows that no store aliases its members
    const std::int64_t end = std::min(count, (task + 1) * chunk);
    for (std::int64_t index = task * chunk; index < end; ++index) local(index);
  };
  launch(stream, {"parallel_for", ceil_div(count, chunk), run, std::move(accesses)});
}

template <class Fold>
void launch_fold(const Stream& stream, const Fold& fold, std::vector<MemoryAccess> accesses) {
#ifdef YOKE_GPU_COMPILER
  if (runs_device_form(stream.device())) return launch_fold_on_gpu(stream, fold, accesses);
#elif defined(SYCL_LANGUAGE_VERSION)
  if (runs_device_form(stream.device())) return launch_fold_on_sycl(stream, fold, accesses);
#endif
  const auto run = [fold](std::int64_t block) {
    typename Fold::Value lanes[fold_lanes];
    std::ranges::fill(lanes, fold.identity);
    for (std::int64_t first = block * fold_lanes; first < fold.count; first += fold.blocks * fold_lanes) {
      const std::int64_t width = std::min<std::int64_t>(fold_lanes, fold.count - first);
      for (std::int64_t lane = 0; lane < width; ++lane) {
        const typename Fold::Value term = fold.term(first + lane);
        lanes[lane] = fold.combine(lanes[lane], term);
      }
    }
    for (int half = fold_lanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) lanes[lane] = fold.combine(lanes[lane], lanes[lane + half]);
    }
    fold.results[block] = lanes[0];
  };
  launch(stream, {"parallel_reduce", fold.blocks, run, std::move(accesses)});
}

/// Reduces the terms within each block, and then the blocks' results. `store` receives the device address of the total.
/// That is scratch memory, so `store` must issue whatever reads it to the stream before it returns.
template <class T, class Term, class Combine, class Store>
void fold_terms(const Stream& stream, std::int64_t count, const Term& term, const Combine& combine, const T& identity,
                std::vector<MemoryAccess> accesses, const Store& store) {
  const std::int64_t blocks = fold_blocks(count);
  with_scratch(stream, (most_fold_blocks + 1) * sizeof(T), [&](void* scratch) {
    T* total = static_cast<T*>(scratch);
    T* partials = total + 1;
    launch_fold(stream, Fold<T, Term, Combine>{count, blocks, partials, term, combine, identity}, std::move(accesses));
    launch_fold(stream, Fold<T, Element<T>, Combine>{blocks, 1, total, {partials}, combine, identity}, {});
    store(total);
  });
}

}  // namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE
