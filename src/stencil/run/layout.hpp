#pragma once

#include <map>
#include <memory>
#include <vector>

#include <yoke/comm/detail/transport.hpp>
#include <yoke/comm/team.hpp>

#include "stencil/plan/script.hpp"

namespace yoke::detail {

/// Where one device's cells lie in its block of memory. It counts in cells, so fields of any type share it.
struct PartLayout {
  /// Kernels read whole lanes, and so a little beyond the first and last rows.
  static constexpr std::ptrdiff_t margin_cells = 64;

  Box<3> owned;   ///< cells, and the last faces if the layout has room for them
  Box<3> stored;  ///< with the halo, and with the padding of rows

  [[nodiscard]] std::ptrdiff_t stride_y() const { return stored.extent(2); }
  [[nodiscard]] std::ptrdiff_t stride_z() const { return stored.extent(1) * stride_y(); }
  [[nodiscard]] std::ptrdiff_t offset(const Index<3>& cell) const {
    const Index<3> local = cell - stored.begin;
    return margin_cells + local[0] * stride_z() + local[1] * stride_y() + local[2];
  }
  [[nodiscard]] Pitch pitch(std::size_t cell_bytes) const { return {stride_y() * cell_bytes, stride_z() * cell_bytes}; }
  /// The size of the block. Throws InputError if it overflows.
  [[nodiscard]] std::size_t bytes(std::size_t cell_bytes) const;
};

Extent extent_of(const Box<3>& box, std::size_t cell_bytes);

/// How the fields of a grid are stored: the split, the width of the halo and the kind of memory.
struct Layout {
  Layout(const Decomposition& decomposition, const Margins& its_margins, std::shared_ptr<Transport> memory_source);

  /// Whether any part has cells along the axis that it does not own.
  [[nodiscard]] bool has_halo(int axis) const { return parts_per_axis[axis] > 1 || margins.beyond_sides.at(axis); }

  Margins margins;
  Index<3> parts_per_axis;
  std::shared_ptr<Transport> transport;  ///< null before any step has asked for one
  std::vector<PartLayout> parts;         ///< for every device of the team
};

/// One copy of a field, on all devices.
class Storage {
 public:
  /// Something that refers to this memory, such as an exchange, and must release it before it is freed.
  class User {
   public:
    virtual ~User() = default;
    virtual void release() = 0;
  };

  /// Zeroed in `streams`, which are those of the local devices.
  Storage(const Team& team, std::span<const Stream> streams, std::shared_ptr<const Layout> layout,
          std::size_t cell_bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  void add_user(const std::shared_ptr<User>& user);

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const PartLayout& local_part(int local) const { return layout_->parts[first_local_ + local]; }
  [[nodiscard]] std::size_t cell_bytes() const { return cell_bytes_; }
  [[nodiscard]] BufferId id() const { return id_; }

  [[nodiscard]] std::byte* address(int local, const Index<3>& cell) const {
    return memory_->data(local) + local_part(local).offset(cell) * cell_bytes_;
  }
  [[nodiscard]] Pitch pitch(int local) const { return local_part(local).pitch(cell_bytes_); }
  [[nodiscard]] Place place(int device, const Index<3>& cell) const;

 private:
  std::shared_ptr<const Layout> layout_;
  std::size_t cell_bytes_;
  int first_local_;
  BufferId id_;
  std::unique_ptr<TeamMemory> memory_;
  std::vector<std::weak_ptr<User>> users_;
};

using StorageTable = std::map<BufferId, const Storage*>;

}  // namespace yoke::detail
