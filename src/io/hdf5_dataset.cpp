#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include <yoke/io/detail/file.hpp>

#include "io/cf_encoding.hpp"
#include "io/hdf5_dataset.hpp"
#include "io/shape.hpp"

namespace yoke::detail::hdf5 {
namespace {

ArrayInfo describe(const Checker& check, hid_t dataset, LastAxis last_axis) {
  const Handle space = check.own(H5Dget_space(dataset));
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  const ElementType type = element_type(check, check.own(H5Dget_type(dataset)));
  return info_from_extents<hsize_t>(extents, type, last_axis, check.name());
}

/// Sizes the dataset's chunk cache. Arrays are read in slabs along their first axis, and a chunk that is evicted
/// between two slabs is read and decompressed again. So the cache gets room for whole layers of chunks, up to a limit.
Handle dataset_access(const Checker& check, hid_t dataset, const ArrayInfo& info) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 30;
  Handle access = check.own(H5Pcreate(H5P_DATASET_ACCESS));
  const Handle creation = check.own(H5Dget_create_plist(dataset));
  if (check(H5Pget_layout(creation)) != H5D_CHUNKED) return access;
  const std::vector<std::int64_t> extents = info.extents();
  std::array<hsize_t, 4> chunk{1, 1, 1, 1};
  check(H5Pget_chunk(creation, static_cast<int>(extents.size()), chunk.data()));
  const double chunk_bytes = static_cast<double>(chunk[0] * chunk[1] * chunk[2] * chunk[3] * info.type.size);
  double chunks = 1;
  for (std::size_t axis = 1; axis < extents.size(); ++axis)
    chunks *= std::ceil(static_cast<double>(extents[axis]) / static_cast<double>(chunk.at(axis)));
  // Two layers, since a slab that crosses into the next must not push out what it still needs of this one.
  const double bytes = std::max(std::min<double>(2 * chunks * chunk_bytes, most_bytes), chunk_bytes);
  constexpr std::size_t slots = 65537;  // a prime
  check(H5Pset_chunk_cache(access, slots, std::max(static_cast<std::size_t>(bytes), reader_cache_bytes), 1.0));
  return access;
}

class DatasetReader final : public ArrayReader {
 public:
  DatasetReader(const Checker& check, Handle dataset, const ArrayInfo& info, Sources sources)
      : ArrayReader(check.name(), info), dataset_(std::move(dataset)), sources_(std::move(sources)) {
    // Opaque types match only if their tags do.
    const bool opaque = type().kind == ElementType::Kind::opaque;
    memory_type_ = opaque ? check.own(H5Dget_type(dataset_)) : make_type(check, type());
  }

  [[nodiscard]] std::vector<std::string> files() const override { return sources_.files; }

 private:
  void read_stored(const Box<3>& box, std::byte* out) const override {
    const Checker check(Checker::Task::read, name());
    // Fail now if no file descriptor is free. HDF5 needs one even to find that a source is already open, and would
    // silently treat the source as empty.
    if (!sources_.kept_open.empty()) File::open_to_read(sources_.files.front());
    const Selection cells(check, dataset_, info(), box);
    // HDF5 leaves the memory as it is where a dataset was never written and has no fill value.
    std::memset(out, 0, box.cells() * info().cell_bytes());
    check(H5Dread(dataset_, memory_type_, cells.in_memory, cells.in_file, H5P_DEFAULT, out));
  }

  Handle dataset_;
  Handle memory_type_;
  Sources sources_;
};

}  // namespace

std::unique_ptr<ArrayReader> open_dataset(const Checker& check, hid_t file, const std::string& name,
                                          LastAxis last_axis) {
  Handle dataset = check.own(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  const ArrayInfo info = describe(check, dataset, last_axis);
  check_all_records(check, dataset);
  Sources sources = checked_sources(check, dataset);
  sources.files.push_back(file_of(check, file));  // differs if the name is an external link
  const CfEncoding encoding = CfEncoding::of(check, dataset);
  const Handle access = dataset_access(check, dataset, info);
  dataset = Handle();  // close it: only the first opening of a dataset sets its cache
  dataset = check.own(H5Dopen2(file, name.c_str(), access));
  return decode(std::make_unique<DatasetReader>(check, std::move(dataset), info, std::move(sources)), encoding);
}

}  // namespace yoke::detail::hdf5
