// Sweeps a box with a generated row function, and reduces the terms that it leaves.

#include <algorithm>
#include <cmath>

#include <yoke/stencil/detail/host_kernel.hpp>

#include "stencil/generated/stage.hpp"

namespace yoke::detail {
namespace {

/// The number of terms buffered for each reduction, which is few enough to stay in the L1 cache.
constexpr int run_cells = 512;

/// Lanes with totals of their own let the loop vectorise without reordering any sum.
template <ReduceOp Op>
Partial total_of(const double* terms, int count) {
  double values[host_lanes];
  double magnitudes[host_lanes] = {};
  std::ranges::fill(values, identity(Op));
  for (int first = 0; first < count; first += host_lanes) {
    YOKE_INDEPENDENT
    for (int lane = 0; lane < host_lanes; ++lane) {
      values[lane] = combine(Op, values[lane], terms[first + lane]);
      if (Op == ReduceOp::sum) magnitudes[lane] += std::fabs(terms[first + lane]);
    }
  }
  Partial total{identity(Op), 0};
  for (int lane = 0; lane < host_lanes; ++lane) total = combine(Op, total, {values[lane], magnitudes[lane]});
  return total;
}

class RowSweep {
 public:
  RowSweep(const GeneratedStage& stage, const HostBlock& block) : stage_(stage), block_(block) {
    row_.step = block.step;
    for (int position = 0; position < stage.operands.size; ++position) {
      const OperandInfo& operand = stage.operands[position];
      const CellPointer& given = block.operands[position];
      Row::Operand& mine = row_.operands[position] = {given.data, given.stride_y, given.stride_z};
      if (operand.role == Role::parameter)
        mine.data = const_cast<std::byte*>(block.parameters->bytes) + stage.operands.parameter_offset(position);
      if (operand.role != Role::reduction) continue;
      positions_[reductions_.count] = position;
      reductions_.at[reductions_.count++] = operand.op;
    }
  }

  void run() {
    const Box<3>& box = block_.box;
    for (Index<3> at{}; at[0] < box.extent(0); ++at[0]) {
      for (at[1] = 0; at[1] < box.extent(1); ++at[1]) {
        for (at[2] = 0; at[2] < box.extent(2); at[2] += row_.width) {
          row_.width = box.extent(2) - at[2];
          if (reductions_.count > 0) row_.width = std::min<std::int64_t>(row_.width, run_cells - waiting_);
          sweep(at);
        }
      }
    }
    reduce();
  }

 private:
  void sweep(const Index<3>& at) {
    row_.first = block_.box.begin + at;
    for (int position = 0; position < stage_.operands.size; ++position) {
      const OperandInfo& operand = stage_.operands[position];
      if (!is_field(operand.role)) continue;
      const CellPointer& corner = block_.operands[position];
      const std::ptrdiff_t cells = at[0] * corner.stride_z + at[1] * corner.stride_y + at[2];
      row_.operands[position].data = static_cast<std::byte*>(corner.data) + cells * operand.bytes;
    }
    for (int r = 0; r < reductions_.count; ++r) row_.operands[positions_[r]].data = terms_[r] + waiting_;
    stage_.row(&row_);
    if (reductions_.count > 0) waiting_ += static_cast<int>(row_.width);
    if (waiting_ == run_cells) reduce();
  }

  void reduce() {
    const int count = round_up(waiting_, host_lanes);
    for (int r = 0; r < reductions_.count; ++r) {
      const ReduceOp op = reductions_.at[r];
      std::fill(terms_[r] + waiting_, terms_[r] + count, identity(op));
      if (op == ReduceOp::sum && block_.exact != nullptr) {
        drain_terms(terms_[r], count, block_.exact[r]);
        continue;
      }
      const auto total = op == ReduceOp::min   ? total_of<ReduceOp::min>
                         : op == ReduceOp::max ? total_of<ReduceOp::max>
                                               : total_of<ReduceOp::sum>;
      block_.partials[r] = combine(op, block_.partials[r], total(terms_[r], count));
    }
    waiting_ = 0;
  }

  const GeneratedStage& stage_;
  const HostBlock& block_;
  Row row_;
  ReduceOps reductions_{};
  int positions_[max_reductions]{};
  int waiting_ = 0;
  alignas(64) double terms_[max_reductions][run_cells];
};

}  // namespace

void sweep_generated_rows(const void* functor, const HostBlock& block) {
  RowSweep(*static_cast<const GeneratedStage*>(functor), block).run();
}

}  // namespace yoke::detail
