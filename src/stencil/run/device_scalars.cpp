#include <cstring>

#include <yoke/core/size.hpp>

#include "stencil/run/broadcast.hpp"
#include "stencil/run/device_scalars.hpp"

namespace yoke::detail {

DeviceScalars::DeviceScalars(const BoundStep& step, const PassPlan& plan, Transport& transport)
    : step_(step), plan_(plan) {
  const std::size_t bytes = step.team().size() * step.graph.reductions.size() * sizeof(LongAccumulator);
  if (bytes > 0) {
    accumulators_ = transport.allocate(std::vector(step.team().size(), bytes));
    for (int local = 0; local < std::ssize(step.streams()); ++local)
      fill_bytes(accumulators_->data(local), std::byte{0}, bytes, step.streams()[local]);
  }
  for (int sequence = 0; sequence < std::ssize(plan.sequences); ++sequence) {
    const std::vector<Pass>& passes = plan.sequences[sequence].passes;
    for (int position = 0; position < std::ssize(passes); ++position) {
      if (const auto* pass = std::get_if<pass::Scalars>(&passes[position]))
        passes_[{sequence, position}] = append(in_waves(pass->code));
    }
    tests_.push_back(append(in_waves(step.graph.sequences[sequence].test)));
  }
  tests_.front().first = static_cast<int>(code_.size());
}

DeviceScalars::Range DeviceScalars::append(const ScalarCode& code) {
  const Range range{static_cast<int>(code_.size()), static_cast<int>(code.size())};
  code_.insert(code_.end(), code.begin(), code.end());
  return range;
}

bool DeviceScalars::start_run(std::span<const double> registers, const ScalarCode& test) {
  const bool resized = registers.size() != register_count_ || std::ssize(test) != tests_.front().size;
  code_.resize(tests_.front().first);
  tests_.front() = append(in_waves(test));
  if (resized) {
    register_count_ = registers.size();
    flags_offset_ = round_up(code_.size() * sizeof(ScalarOp), sizeof(LoopFlags));
    registers_offset_ = flags_offset_ + (tests_.size() + 1) * sizeof(LoopFlags);
    log_offset_ = registers_offset_ + registers.size_bytes();
    const std::size_t bytes = log_offset_ + batch_slots * registers.size_bytes();
    memory_.clear();
    step_.team().processes().agree([&] {
      for (const Stream& stream : step_.streams()) memory_.emplace_back(stream.device(), bytes);
      mirror_ = Buffer(step_.streams().front().device(), bytes, MemoryKind::pinned);
    });
  }
  std::memset(mirror_.data(), 0, log_offset_);
  std::ranges::copy(code_, mirror_.data<ScalarOp>());
  std::memcpy(mirror_.data() + registers_offset_, registers.data(), registers.size_bytes());
  for (int local = 0; local < std::ssize(memory_); ++local)
    copy(memory_[local].data(), mirror_.data(), log_offset_, step_.streams()[local]);
  // Every upload must have read the mirror before the first device's snapshot overwrites it.
  if (memory_.size() > 1) step_.grids.front()->sync();
  return resized;
}

DeviceScalars::Snapshot DeviceScalars::read(int logged_turns) const {
  const std::size_t logged = logged_turns * register_count_;
  copy(mirror_.data() + flags_offset_, at<std::byte>(0, flags_offset_),
       log_offset_ - flags_offset_ + logged * sizeof(double), step_.streams().front());
  step_.grids.front()->sync();
  const auto* flags = reinterpret_cast<const LoopFlags*>(mirror_.data() + flags_offset_);
  const auto* registers = reinterpret_cast<const double*>(mirror_.data() + registers_offset_);
  return {{flags, tests_.size()},
          static_cast<IntegerError>(flags[tests_.size()].outcome),
          {registers, register_count_},
          {registers + register_count_, logged}};
}

LongAccumulator* DeviceScalars::accumulators(int local) const {
  if (!accumulators_) return nullptr;
  const std::size_t own = (step_.team().first_local() + local) * step_.graph.reductions.size();
  return reinterpret_cast<LongAccumulator*>(accumulators_->data(local)) + own;
}

const int* DeviceScalars::flag(int local, const Gate& gate) const {
  if (gate.sequence < 0) return nullptr;
  const LoopFlags* flags = at<LoopFlags>(local, flags_offset_) + gate.sequence;
  return gate.after_test ? &flags->earlier_outcome : &flags->outcome;
}

std::vector<Message> DeviceScalars::shares(const std::vector<int>& reductions) const {
  std::vector<Message> messages;
  for (int from = 0; from < step_.team().size(); ++from) {
    for (const int reduction : reductions) {
      const std::size_t offset = (from * step_.graph.reductions.size() + reduction) * sizeof(LongAccumulator);
      add_broadcast(messages, *accumulators_, step_.team().size(), from, offset, sizeof(LongAccumulator));
    }
  }
  return messages;
}

void DeviceScalars::start_batch(int local, const Stream& stream, int sequence) const {
  fill_bytes(at<LoopFlags>(local, flags_offset_) + sequence, std::byte{0}, sizeof(LoopFlags), stream);
}

void DeviceScalars::run(int local, const Stream& stream, const instruction::Scalars& instruction) const {
  const auto& pass = std::get<pass::Scalars>(plan_.sequences[instruction.sequence].passes[instruction.pass]);
  const Range code = passes_.at({instruction.sequence, instruction.pass});
  const Range test = tests_[instruction.sequence];
  auto* flags = at<LoopFlags>(local, flags_offset_);
  const ScalarPassArgs args{
      .state = {memory_[local].data(), log_offset_},
      .registers = at<double>(local, registers_offset_),
      .register_count = static_cast<int>(register_count_),
      .code = at<ScalarOp>(local, 0) + code.first,
      .code_size = code.size,
      .accumulators = accumulators_ ? reinterpret_cast<LongAccumulator*>(accumulators_->data(local)) : nullptr,
      .devices = step_.team().size(),
      .device = step_.team().first_local() + local,
      .reductions = static_cast<int>(step_.graph.reductions.size()),
      .integer_error = &flags[tests_.size()].outcome,
      .skip = flag(local, instruction.gate),
      .closed = pass.closes ? flags + instruction.sequence : nullptr,
      .test = at<ScalarOp>(local, 0) + test.first,
      .test_size = instruction.tests ? test.size : 0,
      .log = instruction.logs ? at<double>(local, log_offset_) : nullptr};
  std::vector accesses{MemoryAccess::write(memory_[local].data(), memory_[local].size_bytes())};
  for (const ScalarOp& op : pass.code) {
    for (int device = 0; device < args.devices && op.operation == Operation::total; ++device) {
      LongAccumulator* share = args.accumulators + device * args.reductions + op.a;
      accesses.push_back(device == args.device ? MemoryAccess::write(share, 1) : MemoryAccess::read(share, 1));
    }
  }
  run_scalars(stream, args, std::move(accesses));
}

}  // namespace yoke::detail
