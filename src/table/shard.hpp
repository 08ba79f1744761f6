#pragma once

#include <functional>
#include <span>
#include <vector>

#include <yoke/table/detail/table.hpp>

#include "table/kernels.hpp"
#include "table/scratch.hpp"

namespace yoke::detail::table {

/// One device's keys, and the decisions of when to grow and when to sweep out erased slots. Its calls take columns that
/// the device can reach, and return when their work is done.
class Shard {
 public:
  Shard(const Stream& stream, unsigned word_bytes, const TableOptions& options);

  /// Once a key is not stored, nothing makes room until this is called. So a key's copies all share its fate.
  void begin_insertions();
  /// Whether a sum is wrong after the insertions since then.
  [[nodiscard]] bool overflowed() const { return carries_ != 0; }
  void insert(const Items& items, Op op, Insertion* outcomes, Report& report);
  std::size_t erase(const Items& items);
  void find(const FindJob& job);

  /// The new memory that `reserve` would take. Throws InputError if no table can hold so many keys.
  [[nodiscard]] std::size_t bytes_to_reserve(std::size_t keys) const;
  void reserve(std::size_t keys);
  void clear();
  /// Hands `use` all the pairs, piece by piece, as items like those of `like`.
  void for_each_piece(const Items& like, const std::function<void(const Items&)>& use);
  Loan lend();
  /// How many insertions by users' kernels have found no room since the last call.
  [[nodiscard]] std::size_t take_refused_by_kernels();
  /// Scratch for one piece of work on this many bytes: less if they are many, or if memory is short.
  std::span<std::byte> piece_of_scratch(std::size_t bytes);

  [[nodiscard]] std::size_t size();
  [[nodiscard]] std::size_t capacity() const { return storage_.slots() * 4 / 5; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_.held_bytes(); }

 private:
  [[nodiscard]] bool may_grow() const { return grow_ && !stuck_; }
  [[nodiscard]] std::size_t next_slice(std::size_t remaining) const;
  [[nodiscard]] Pile pile_in(void* memory, std::size_t room) const;
  bool enlarge_scratch(std::size_t bytes);
  void insert_slice(InsertJob job, bool thorough, Report& report);
  void deal_with_refused(InsertJob job, std::size_t refused, bool thorough, Report& report);
  void blank_for(Op op);
  bool grow_for(std::size_t more_keys);
  bool rebuild(std::size_t keys);
  void sweep();

  Stream stream_;
  Counters counters_;
  Buffer memory_;
  Workspace scratch_;
  Storage storage_;
  bool grow_;
  bool stuck_ = false;
  bool lent_ = false;    ///< a user's kernel may have added keys
  Op blank_ = Op::keep;  ///< empty slots hold its identity
  std::size_t size_ = 0;
  std::size_t refused_by_kernels_ = 0;
  std::uint64_t carries_ = 0;  ///< see Carries
  std::size_t erased_ = 0;     ///< slots that are neither keys nor empty
  std::size_t offered_ = 0;    ///< items since the table was empty
  double novelty_ = 1;         ///< a generous guess at the share of the next items that are new
};

}  // namespace yoke::detail::table
