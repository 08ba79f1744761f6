#pragma once

#include <memory>
#include <vector>

#include "stencil/bound_step.hpp"
#include "stencil/gatherer.hpp"

namespace yoke::detail {

/// Keeps a GatherAction's shares, and calls its two halves.
class GatherRunner {
 public:
  /// Collective.
  GatherRunner(const GatherAction& action, Transport& transport);

  /// The messages that send each device's share to all the others.
  [[nodiscard]] std::vector<Message> shares() const;
  void run(int local, const instruction::Gather& gather, const StorageTable& storages, double* scalar,
           const int* skip) const;

 private:
  const GatherAction& action_;
  std::vector<std::size_t> offsets_{0};  ///< of each device's share, and of the end
  std::unique_ptr<TeamMemory> memory_;
};

}  // namespace yoke::detail
