#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/plan/pair_counts.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke {

/// One device's part in a collective. The arrays may be longer than the operation needs.
template <class T>
struct Endpoint {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: a collective moves its items as bytes");

  std::span<const T> send;
  std::span<T> receive;
  Stream stream;
};

/// One for each of the team's local devices, in order.
template <class T>
using Endpoints = std::vector<Endpoint<T>>;

struct CollectiveOptions {
  /// For each device. An operation that would need more goes in rounds.
  std::size_t max_scratch_bytes = std::numeric_limits<std::size_t>::max();
};

/// Moves data among all the devices of a team. Keep it: it holds the plans, streams and scratch memory that its
/// operations reuse. For one thread at a time; every rank makes the same calls with the same counts.
///
/// An operation starts after the work already in each endpoint's stream. Work given to that stream later sees `receive`
/// filled, and may overwrite `send`. The host does not wait, except over MPI. Counts that do not fit an array throw
/// InputError, on every rank, before anything moves.
class Collectives {
 public:
  explicit Collectives(const Team& team, const CollectiveOptions& options = {});
  Collectives(Collectives&&) noexcept;
  Collectives& operator=(Collectives&&) noexcept;
  ~Collectives();

  /// Memory of a local device that the others can write. Any memory serves as `receive`, but this kind saves a copy
  /// through scratch. It is usable at once; work that uses it must finish before it is destroyed.
  [[nodiscard]] Buffer allocate(int local, std::size_t bytes) const;

  /// The whole team's counts, from what each local device has for each device of the team, as `multisplit` reports it.
  [[nodiscard]] PairCounts share_counts(std::span<const std::vector<std::size_t>> local_counts) const;

  /// `send` holds a device's items for device 0, then those for device 1, and so on, without gaps. `receive` gets those
  /// from device 0, then those from device 1.
  template <class T>
  void all_to_all(const Endpoints<T>& endpoints, const PairCounts& counts) {
    all_to_all_bytes(as_bytes(endpoints), counts.scaled(sizeof(T)));
  }

 private:
  class Impl;

  template <class T>
  static Endpoints<std::byte> as_bytes(const Endpoints<T>& endpoints) {
    Endpoints<std::byte> bytes;
    for (const auto& [send, receive, stream] : endpoints) {
      bytes.push_back({std::as_bytes(send), std::as_writable_bytes(receive), stream});
    }
    return bytes;
  }

  void all_to_all_bytes(const Endpoints<std::byte>& endpoints, const PairCounts& bytes);

  std::unique_ptr<Impl> impl_;
};

}  // namespace yoke
