#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/slabs.hpp"

namespace yoke::detail {
namespace {

struct Slab {
  int device;
  Box<3> box;
};

/// The slabs of all devices, and host memory for one of them.
class Slabs {
 public:
  Slabs(FieldState& field, const Box<3>& box, const SlabCutter& cut)
      : grid_(*field.grid), storage_(field.storage()), of_rank_(grid_.team.processes().size()) {
    constexpr std::size_t slab_bytes = 16 << 20;
    std::int64_t largest = 0;
    for (int device = 0; device < grid_.team.size(); ++device) {
      const Box<3> cells = box & grid_.decomposition.parts[device];
      if (cells.empty()) continue;
      for (const Box<3>& slab : cut(cells, std::max<std::int64_t>(1, slab_bytes / field.type.size))) {
        of_rank_[grid_.team.rank_of(device)].push_back({device, slab});
        largest = std::max(largest, slab.cells());
      }
    }
    host_.resize(largest * field.type.size);
  }

  [[nodiscard]] const std::vector<Slab>& of_rank(int rank) const { return of_rank_[rank]; }
  [[nodiscard]] std::span<std::byte> host(const Slab& slab) {
    return std::span(host_).first(slab.box.cells() * storage_.cell_bytes());
  }

  /// Calls `work` on this rank's slabs. The ranks synchronise after each slab, so that a rank with little to do does
  /// not time out waiting for a busy one, and all hear of a failure promptly.
  void for_each_local(const std::function<void(const Slab&)>& work) const {
    ProcessGroup& group = grid_.team.processes();
    const std::vector<Slab>& mine = of_rank_[group.rank()];
    const std::size_t rounds = std::ranges::max(of_rank_, {}, &std::vector<Slab>::size).size();
    for (std::size_t round = 0; round < rounds; ++round) {
      group.agree([&] {
        if (round < mine.size()) work(mine[round]);
      });
    }
  }

  enum class Direction { to_device, to_host };

  void move(const Slab& slab, Direction direction) {
    const int local = slab.device - grid_.team.first_local();
    const Extent extent = extent_of(slab.box, storage_.cell_bytes());
    std::byte* cells = storage_.address(local, slab.box.begin);
    copy(direction == Direction::to_host
             ? BoxCopy{host_.data(), Pitch::packed(extent), cells, storage_.pitch(local), extent}
             : BoxCopy{cells, storage_.pitch(local), host_.data(), Pitch::packed(extent), extent},
         grid_.streams[local]);
    grid_.streams[local].sync();
  }

  /// Copies a slab at the low corner of its device's cells of `box` to the rest of them, doubling it each time.
  void replicate(const Slab& slab, const Box<3>& box) const {
    const int local = slab.device - grid_.team.first_local();
    const Box<3> all = box & grid_.decomposition.parts[slab.device];
    Box<3> done = slab.box;
    for (int axis = 2; axis >= 0; --axis) {
      while (done.end[axis] < all.end[axis]) {
        const Box<3> more = all & done.with(axis, done.end[axis], done.end[axis] + done.extent(axis));
        copy(BoxCopy{storage_.address(local, more.begin), storage_.pitch(local), storage_.address(local, done.begin),
                     storage_.pitch(local), extent_of(more, storage_.cell_bytes())},
             grid_.streams[local]);
        done.end[axis] = more.end[axis];
      }
    }
    grid_.streams[local].sync();
  }

 private:
  const GridState& grid_;
  const Storage& storage_;
  std::vector<std::vector<Slab>> of_rank_;
  std::vector<std::byte> host_;
};

/// Brings a slab from the rank that owns it to the audience.
void deliver(ProcessGroup& group, std::span<std::byte> cells, int owner, Audience audience) {
  if (audience == Audience::everyone) {
    group.broadcast(cells, owner);
  } else if (owner != 0 && group.rank() == owner) {
    group.send(cells, 0);
  } else if (owner != 0 && group.rank() == 0) {
    group.receive(cells, owner);
  }
}

void write_slabs(FieldState& field, const Box<3>& box, const SlabCutter& cut,
                 const std::function<void(Slabs& slabs, const Slab& slab)>& write) {
  field.grid->team.processes().collectively("writing a field", [&] {
    Slabs slabs(field, box, cut);
    field.valid_halo = {};
    field.is_written = true;
    ++field.revision;
    slabs.for_each_local([&](const Slab& slab) { write(slabs, slab); });
  });
}

}  // namespace

void upload_slabs(FieldState& field, const Box<3>& box, const SlabCutter& cut,
                  const std::function<void(const Box<3>& slab, void* cells)>& source) {
  write_slabs(field, box, cut, [&](Slabs& slabs, const Slab& slab) {
    source(slab.box, slabs.host(slab).data());
    slabs.move(slab, Slabs::Direction::to_device);
  });
}

void fill_cells(FieldState& field, const Box<3>& box, const void* value) {
  const auto first_row = [](const Box<3>& cells, std::int64_t most) {
    return std::vector{cells & Box<3>{cells.begin, cells.begin + Index<3>{1, 1, most}}};
  };
  write_slabs(field, box, first_row, [&](Slabs& slabs, const Slab& slab) {
    for (std::int64_t cell = 0; cell < slab.box.cells(); ++cell)
      std::memcpy(&slabs.host(slab)[cell * field.type.size], value, field.type.size);
    slabs.move(slab, Slabs::Direction::to_device);
    slabs.replicate(slab, box);
  });
}

void download_slabs(FieldState& field, const Box<3>& box, Audience audience, const AnyField::SlabVisitor& visitor) {
  ProcessGroup& group = field.grid->team.processes();
  group.collectively("reading a field", [&] {
    Slabs slabs(field, box, slabs_of);
    if (audience == Audience::owner) {
      slabs.for_each_local([&](const Slab& slab) {
        slabs.move(slab, Slabs::Direction::to_host);
        visitor(slab.box, slabs.host(slab).data());
      });
      return;
    }
    for (int owner = 0; owner < group.size(); ++owner) {
      for (const Slab& slab : slabs.of_rank(owner)) {
        if (group.rank() == owner) slabs.move(slab, Slabs::Direction::to_host);
        deliver(group, slabs.host(slab), owner, audience);
        group.agree([&] {
          if (audience == Audience::everyone || group.rank() == 0) visitor(slab.box, slabs.host(slab).data());
        });
      }
    }
  });
}

void check_cells(const FieldState& field, const AnyBox& box, std::size_t bytes) {
  field.grid->check_box(box, fmt::format("field \"{}\"", field.name));
  if (bytes != box.box.cells() * field.type.size) {
    throw InputError(fmt::format("the box {} of field \"{}\" has {} cells, but the array has {}",
                                 to_string(box.box, box.dimensions), field.name, box.box.cells(),
                                 bytes / field.type.size));
  }
}

}  // namespace yoke::detail
