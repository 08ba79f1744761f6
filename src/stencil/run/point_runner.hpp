#pragma once

#include <map>
#include <vector>

#include "stencil/bound_step.hpp"

namespace yoke::detail {

/// Injects or samples at the points of one action. The values of a batch lie in pinned memory, where kernels reach
/// them. Each device has its own, because a SYCL kernel cannot use another context's.
class PointRunner {
 public:
  /// The field is in its grid's layout.
  explicit PointRunner(const PointAction& action);

  /// Asks the user for a step's amounts, unless the step is being done again. The batch that last used the slot must be
  /// done.
  void produce(std::int64_t step, int slot);
  void begin_run() { amounts_.clear(); }
  void visit(int local, const Stream& stream, const Storage& storage, int slot, const int* skip) const;
  [[nodiscard]] std::byte* values(int local, int slot) const { return values(devices_[local], slot); }
  /// Collective. Brings together the samples of a batch that is done.
  void gather(int slots) const;
  /// Appends one step's gathered samples to the traces.
  void record(int slot) const;

 private:
  struct OnDevice {
    std::vector<PointArgs::Point> host_points;
    Buffer points;
    Buffer values;
  };

  [[nodiscard]] std::byte* values(const OnDevice& on, int slot) const { return on.values.data() + slot * slot_bytes_; }
  /// Copies the values of the points that `owner` holds.
  void copy_values(const OnDevice& owner, int slot, const OnDevice& from, const OnDevice& to) const;

  const PointAction& action_;
  const GridState& grid_;
  std::size_t slot_bytes_;
  std::map<std::int64_t, std::vector<std::byte>> amounts_;  ///< of the latest steps
  std::vector<int> owner_ranks_;
  std::vector<OnDevice> devices_;
};

}  // namespace yoke::detail
