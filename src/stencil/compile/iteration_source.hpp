#pragma once

#include <string>

#include "stencil/plan/argument_slots.hpp"
#include "stencil/plan/gpu_schedule.hpp"

namespace yoke::detail {

/// Everything that a fused kernel's source is generated from, except the functors. The source contains no size, box or
/// address, so one kernel serves every part of every grid.
struct KernelDesign {
  const StepGraph& graph;
  const Group& group;
  const std::vector<Footprint>& footprints;
  GpuShape shape;
  GpuSchedule schedule = schedule_on_gpu(graph, group, footprints);
  SharedLayout shared = lay_out_shared(graph, schedule, shape);
  ArgumentSlots slots{graph, group, footprints};

  /// The type of a thread's cells of one row, as they lie in memory.
  [[nodiscard]] std::string lane_type(int origin) const;
  /// The first node with the same box. Sharing its tests lets the compiler drop values that no later stage reads.
  [[nodiscard]] int box_node(int node) const;
  /// The statements that start loading what iteration `t + ahead` takes: into the ring's next slot, or into registers.
  [[nodiscard]] std::string loads_to_ring(int ahead, Form form) const;
  [[nodiscard]] std::string loads_to_registers(int ahead, Form form) const;
};

/// The array that holds a channel, by age, row and cell.
std::string channel_name(const GpuSchedule::Channel& channel);
std::string tally_name(int op, int position);

/// The statements of one iteration: take the loaded slices, run each op on its slice, store, and age what is kept.
std::string iteration_source(const KernelDesign& design, Form form);

}  // namespace yoke::detail
