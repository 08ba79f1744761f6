#pragma once

// Where a path functor becomes kernels.

#include <span>
#include <type_traits>

#include <yoke/montecarlo/detail/host_kernel.hpp>
#include <yoke/runtime/parallel.hpp>
#ifdef YOKE_GPU_COMPILER
#include <yoke/montecarlo/detail/gpu_kernel.cuh>
#elif defined(SYCL_LANGUAGE_VERSION)
#include <yoke/montecarlo/detail/sycl_kernel.hpp>
#endif

namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE {

template <class Path>
void launch_chunks(const Stream& stream, const PathLaunch& launch) {
#ifdef YOKE_GPU_COMPILER
  if (runs_device_form(stream.device())) return launch_chunks_on_gpu<Path>(stream, launch);
#elif defined(SYCL_LANGUAGE_VERSION)
  if (runs_device_form(stream.device())) return launch_chunks_on_sycl<Path>(stream, launch);
#endif
  launch_chunks_on_host<Path>(stream, launch);
}

template <int Values>
struct MergeItem {
  static constexpr int record = moments_size(Values);

  PathLaunch launch;

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    double* chunks = launch.chunk_moments + (item << launch.range.level) * record;
    merge_as_tree(chunks, 1 << launch.range.level, Values);
    for (int i = 0; i < record; ++i) launch.item_moments[item * record + i] = chunks[i];
  }
};

template <class Path>
void launch_paths(const Stream& stream, const PathLaunch& launch) {
  using Merge = MergeItem<path_values<Path>>;
  launch_chunks<Path>(stream, launch);
  parallel_for(stream, launch.items, Merge{launch},
               {MemoryAccess::write(launch.chunk_moments, launch.chunks() * Merge::record),
                MemoryAccess::write(launch.item_moments, launch.items * Merge::record)});
}

template <class Path>
PathProblems erase_paths(std::span<const Path> paths) {
  static_assert(std::is_trivially_copyable_v<Path>, "yoke: a path functor must be trivially copyable");
  static_assert(path_values<Path> >= 1 && path_values<Path> <= most_path_values, "yoke: a path has 1 to 8 values");
  const auto bytes = std::as_bytes(paths);
  PathProblems problems{
      path_values<Path>, {bytes.begin(), bytes.end()}, std::vector(paths.size(), 1), launch_paths<Path>};
  problems.sums_in_float = std::is_same_v<typename PathValues<Path>::value_type, float>;
  if constexpr (SteppedPath<Path>) {
    for (std::size_t i = 0; i < paths.size(); ++i) problems.steps[i] = paths[i].steps;
  }
  return problems;
}

}  // namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE
