#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <yoke/collective/collectives.hpp>

#include "table/kernels.hpp"
#include "table/scratch.hpp"

namespace yoke::detail::table {

/// For each item a value and a one-byte flag. A column of no bytes is not wanted.
using Answers = std::array<Column, 2>;

/// A bulk operation. The vectors are by local device, and their columns may lie in any memory.
struct Request {
  std::vector<Items> items;
  std::vector<Answers> answers;
  /// Does the work for items that a device owns, in a thread of its own, and returns when that is done.
  std::function<void(int local, const Items& items, const Answers& answers)> serve;
  /// If given, makes the items from `first` on, in place of reading them.
  std::function<void(int local, std::size_t first, const Items& items, const Stream& stream)> generate;
};

/// Takes items to the devices that own their keys, and the answers back, in batches. While the owners serve one batch,
/// the next is uploaded, split and exchanged. When memory is short the batches shrink, to a size whose memory is held
/// from the start, so every item reaches its owner.
class Pipeline {
 public:
  Pipeline(const Team& team, std::size_t batch_items);
  ~Pipeline();

  void run(Request request);
  [[nodiscard]] std::size_t scratch_bytes(int local) const;

 private:
  struct Batch;
  struct Lane;
  /// The same on every rank.
  struct Work {
    std::size_t items;   ///< of the device that has most
    std::size_t length;  ///< of a batch
  };

  [[nodiscard]] bool is_in_place(const Request& request) const;
  [[nodiscard]] std::size_t batch_length(const Request& request) const;
  [[nodiscard]] Work agree_on(Request& request) const;
  void run_rounds(const Request& request, Work work);
  bool try_to_deliver(const Request& request, std::size_t round, std::size_t first, std::size_t length);
  void upload(const Request& request, std::size_t round, std::size_t first, std::size_t length);
  void split(int local, Batch& batch, bool answered);
  void send(const Request& request, std::size_t round);
  void prepare_answers(const Request& request, int local, Batch& batch);
  void reply(const Request& request, std::size_t round);
  void exchange(const PairCounts& counts, std::size_t round, const std::function<std::array<Column, 2>(Batch&)>& ends);
  [[nodiscard]] Buffer allocate(int local, std::size_t bytes) const;
  Column fit(int local, Workspace& memory, const Column& like, std::size_t count);
  void sync() const;
  void give_back_memory();

  Team team_;
  std::size_t batch_items_;
  std::size_t least_items_;  ///< that each workspace always has room for
  std::vector<Lane> lanes_;
  std::optional<Collectives> collectives_;  ///< none for one device
  std::array<PairCounts, 2> counts_;        ///< of the two batches in flight
};

}  // namespace yoke::detail::table
