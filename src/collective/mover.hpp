#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <yoke/collective/collectives.hpp>

#include "plan/schedule.hpp"

namespace yoke::detail {

/// The shipments of the whole team. They are among the messages of this kind of collective, and none is empty. Those of
/// a broadcast differ only in their receivers.
struct Traffic {
  CollectiveKind kind = CollectiveKind::all_to_all;
  int root = 0;
  std::vector<Shipment> shipments;
};

/// Carries out collectives whose arguments have been checked. Every rank calls it, inside ProcessGroup::collectively.
class Mover {
 public:
  virtual ~Mover() = default;

  // These four concern one rank alone.
  [[nodiscard]] virtual Buffer allocate(int local, std::size_t bytes) = 0;
  [[nodiscard]] virtual std::size_t scratch_bytes(int local) const = 0;
  /// Frees the scratch of devices that hold more than `cap`.
  virtual void trim_scratch(std::size_t cap) = 0;
  [[nodiscard]] virtual std::string describe() const = 0;

  /// Gives `cap` bytes to each device that an all-to-all into memory from `allocate` can need scratch on.
  virtual void prepare_all_to_all(std::size_t cap) = 0;
  /// Lets no device's scratch grow beyond `cap`.
  virtual void move(const Traffic& traffic, const Endpoints<std::byte>& endpoints, std::size_t cap) = 0;
};

/// Within a process, by plans of copies.
std::unique_ptr<Mover> make_planned_mover(const Team& team, const std::vector<CollectivePlan>& plans);
/// Across processes, by the transport of a model.
std::unique_ptr<Mover> make_rank_mover(const Team& team, const std::string& model);

/// The bytes of the `index`th of `parts` nearly equal slices.
struct Slice {
  Slice(std::size_t whole, int parts, int index);

  std::size_t offset;
  std::size_t bytes;
};

/// Each device sends its Slice of the bytes from `offset` on, from its `receive` array to those of all the others.
/// Device `complete` gets none, since it already has them all.
void share_slices(Mover& mover, int devices, std::size_t offset, std::size_t bytes, Endpoints<std::byte> endpoints,
                  std::size_t cap, int complete = -1);

}  // namespace yoke::detail
