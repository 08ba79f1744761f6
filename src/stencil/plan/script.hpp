#pragma once

// The work that every device is given, as a list of typed instructions on numbered buffers. Equal scripts do the same
// work, so a graph captured from one can be replayed for the other.

#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// Names one copy of a field. Numbers rise in order of allocation, alike on every rank.
using BufferId = std::int64_t;
inline constexpr BufferId no_buffer = 0;

/// Selects the device flag that turns an instruction into a no-op once a loop's test has passed. The host issues turns
/// ahead, without knowing which will be the last.
struct Gate {
  int sequence = -1;        ///< none, if negative
  bool after_test = false;  ///< the instruction follows the test in its turn, so it still runs in the turn that passes

  friend bool operator==(const Gate&, const Gate&) = default;
};

struct HaloNeed {
  int field = 0;
  BufferId buffer = no_buffer;
  Reach reach;
  bool fills_sides = true;

  friend bool operator==(const HaloNeed&, const HaloNeed&) = default;
};

/// What one exchange moves.
struct Cargo {
  std::vector<HaloNeed> halos;
  std::vector<int> reductions;  ///< whose accumulators go from every device to every other
  int gather = -1;              ///< the gather whose shares go from every device to every other, or -1

  friend bool operator==(const Cargo&, const Cargo&) = default;
};

namespace instruction {

struct Sweep {
  int stage = 0;
  bool edges = false;  ///< in the edge stream, or else the interior in the main one
  std::vector<BufferId> operands;
  std::vector<BufferId> previous;  ///< for each `next` operand, the buffer that it replaces
  std::int64_t step = 0;           ///< 0 unless the stage reads it
  int slot = 0;
  int sweeps = 1;
  bool exact = false;
  Gate gate;

  friend bool operator==(const Sweep&, const Sweep&) = default;
};

struct Fused {
  int pass = 0;  ///< among the plan's fused ones
  bool edges = false;
  /// For each field as the pass finds it, its buffer and the one that replaces it, or none.
  std::vector<BufferId> sources;
  std::vector<BufferId> destinations;
  std::int64_t step = 0;  ///< 0 unless a stage reads it
  int slot = 0;
  int turns = 1;
  Gate gate;

  friend bool operator==(const Fused&, const Fused&) = default;
};

struct VisitPoints {
  int points = 0;
  BufferId buffer = no_buffer;
  int slot = 0;
  Gate gate;

  friend bool operator==(const VisitPoints&, const VisitPoints&) = default;
};

/// One of the two halves of a gather, between which its shares are exchanged.
struct Gather {
  int gather = 0;
  bool finishes = false;
  BufferId read = no_buffer;
  BufferId written = no_buffer;
  Gate gate;

  friend bool operator==(const Gather&, const Gather&) = default;
};

/// Copies the cells of a stage's box from its `next` buffer into the current one.
struct CopyBack {
  int stage = 0;
  BufferId from = no_buffer;
  BufferId to = no_buffer;
  Gate gate;

  friend bool operator==(const CopyBack&, const CopyBack&) = default;
};

/// Copies a whole buffer, with its halo.
struct CopyBuffer {
  BufferId from = no_buffer;
  BufferId to = no_buffer;

  friend bool operator==(const CopyBuffer&, const CopyBuffer&) = default;
};

/// One phase of an exchange. The first three are the transport's. `wrap` copies a device's own periodic halo. `sides`
/// applies the fields' boundary rules, and comes last because it reads cells that the other phases fill.
struct Exchange {
  enum class Phase { open, send, receive, wrap, sides };

  Phase phase = Phase::open;
  int cargo = 0;  ///< among the script's
  bool in_edge_stream = false;

  friend bool operator==(const Exchange&, const Exchange&) = default;
};

/// Makes the edge stream wait for the main one, or the reverse.
enum class Wait { edges_for_main, main_for_edges };

struct Scalars {
  int sequence = 0;
  int pass = 0;
  bool tests = false;
  bool logs = false;  ///< keeps this turn's registers for the host
  Gate gate;

  friend bool operator==(const Scalars&, const Scalars&) = default;
};

/// Clears the flags and the count of turns of a loop that is issued in batches.
struct StartBatch {
  int sequence = 0;

  friend bool operator==(const StartBatch&, const StartBatch&) = default;
};

/// Brings the reductions of a batch's first slots to the host, and leaves their rings empty.
struct Totals {
  int slots = 0;
  int first_exact = 0;

  friend bool operator==(const Totals&, const Totals&) = default;
};

}  // namespace instruction

using Instruction = std::variant<instruction::Sweep, instruction::Fused, instruction::VisitPoints, instruction::Gather,
                                 instruction::CopyBack, instruction::CopyBuffer, instruction::Exchange,
                                 instruction::Wait, instruction::Scalars, instruction::StartBatch, instruction::Totals>;

/// Whether every device must have been given the instruction before any is given the next.
bool ends_in_barrier(const Instruction& instruction);

struct Script {
  std::vector<Instruction> instructions;
  std::vector<Cargo> cargoes;

  friend bool operator==(const Script&, const Script&) = default;
};

/// Which buffer holds a field's values, and which are free.
struct FieldBuffers {
  BufferId current = no_buffer;
  Reach valid_halo;  ///< of `current`: the cells that hold their owners' values
  std::vector<BufferId> spares;
  /// For each buffer, the cells beyond its sides that hold fixed values. No stage writes there.
  std::map<BufferId, Reach> fixed_sides;

  friend bool operator==(const FieldBuffers&, const FieldBuffers&) = default;
};

/// The buffers of each field. A run rolls back by restoring an earlier copy of this.
using Buffers = std::vector<FieldBuffers>;

/// One turn of a sequence, or several that share a pass.
struct Turn {
  std::int64_t step = 0;
  int slot = 0;
  int sweeps = 1;
  bool exact = false;
  bool tests = false;  ///< the devices evaluate the sequence's test
  bool logs = false;
  Gate gate;
  bool is_followed = false;  ///< another turn follows before anything else sees the fields
};

/// Appends turns to a script, and follows what they do to the buffers. It touches no device.
class ScriptWriter {
 public:
  /// With `interior_waits`, a fused pass's interior starts only when its edges are done.
  ScriptWriter(const StepGraph& graph, const PassPlan& plan, Buffers buffers, bool interior_waits = false);

  /// Appends the passes of a sequence from `first` up to `end`. Loops among them are unrolled, so they must not be
  /// issued in batches.
  void add_turn(int sequence, const Turn& turn, std::size_t first = 0, std::size_t end = SIZE_MAX);
  /// Fills the halos that the step's first pass reads.
  void add_first_halos();
  void add(Instruction instruction) { script_.instructions.push_back(std::move(instruction)); }

  /// Returns a state that `roll_back` can restore, and protects its buffers.
  Buffers keep(Rollback how);
  /// Until the next call, no turn writes the buffers that hold the fields in that state.
  void protect(const Buffers& kept);
  void roll_back(const Buffers& kept);

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }
  /// The number of instructions written since the last `take`.
  [[nodiscard]] std::size_t size() const { return script_.instructions.size(); }
  /// Returns the instructions written since the last call, and starts a new script.
  Script take() { return std::exchange(script_, {}); }

 private:
  void add_sweep(const pass::Sweep& pass, const Turn& turn);
  void add_apart(const pass::Fused& pass, const Turn& turns);
  void add_fused(const pass::Fused& pass, const Turn& turn);
  /// Appends a Sweep or a Fused, and the exchange of what it writes.
  template <class Launch>
  void add_and_send(Launch launch, const Index<3>& edges, bool opens, bool is_fused, int cargo);
  /// The buffer that a field's next values should go to.
  BufferId& spare_of(FieldBuffers& field);
  /// Before a write in place, moves a field out of a buffer that is protected.
  void unshare(FieldBuffers& field);
  void add_points(const pass::Points& pass, const Turn& turn);
  void add_gather(int number, const Turn& turn);
  /// Makes every device send the cargo to all the others, if there are any.
  void add_all_to_all(Cargo cargo);
  void add_scalars(int sequence, int position, const Turn& turn);
  void add_swap(const node::Swap& swap);
  void add_loop(int sequence, const Turn& turn);
  void refresh(const FieldReaches& reads);

  /// Returns the number of a cargo that carries these halos, and records them as valid. Returns -1 if there is nothing
  /// to exchange.
  int cargo_of(const FieldReaches& reaches);
  void add_phase(instruction::Exchange::Phase phase, int cargo, bool in_edge_stream = false);
  /// Appends every phase after `open`, in the main stream.
  void finish_exchange(int cargo);

  const StepGraph& graph_;
  const PassPlan& plan_;
  bool interior_waits_;
  Buffers buffers_;
  std::vector<BufferId> kept_;
  Script script_;
};

}  // namespace yoke::detail
