#include <algorithm>
#include <list>
#include <utility>

#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/io/hdf5.hpp>
#include <yoke/io/output_file.hpp>

#include "io/hdf5_library.hpp"
#include "io/system_error.hpp"

// HDF5 cannot close a file after a failed write, and may then crash as the program ends. So the disk space for
// everything that it will write is allocated beforehand, when a full disk is still an ordinary error.

namespace yoke {
namespace {

using namespace detail::hdf5;

constexpr auto writing = Checker::Task::write;
constexpr std::int64_t chunk_bytes = 1 << 20;
constexpr std::int64_t bytes_beside_chunk = 64;         // its checksum and its entry in the index
constexpr std::int64_t bytes_beside_object = 16 << 10;  // headers, and growth of the heaps that hold names

/// A chunk spans whole rows where they fit. An axis is cut into nearly equal parts, because a partial chunk at the edge
/// is stored in full.
Index<3> chunk_shape(const ArrayInfo& info) {
  std::int64_t cells = chunk_bytes / info.cell_bytes();
  Index<3> chunk{};
  for (int axis = 2; axis >= 0; --axis) {
    const std::int64_t parts = ceil_div(info.shape[axis], std::max<std::int64_t>(cells, 1));
    chunk[axis] = ceil_div(info.shape[axis], parts);
    cells /= info.shape[axis];
  }
  return chunk;
}

}  // namespace

class Hdf5DatasetWriter final : public ArrayWriter {
 public:
  Hdf5DatasetWriter(const std::string& path, const ArrayInfo& info) : ArrayWriter(path, info), path_(path) {}

  [[nodiscard]] std::int64_t bytes_on_disk() const {
    const Index<3> chunk = chunk_shape(info());
    std::int64_t bytes = Box<3>{{}, chunk}.cells() * info().cell_bytes() + bytes_beside_chunk;
    for (int axis = 0; axis < 3; ++axis) bytes *= ceil_div(info().shape[axis], chunk[axis]);
    return bytes;
  }

  void create(hid_t file, const std::string& name) {
    const Checker check(writing, full_name(path_, name));
    const auto dimensions = static_cast<int>(info().extents().size());
    const auto used_axes = [&](const Index<3>& index) {
      ArrayInfo part = info();
      part.shape = index;
      const std::vector<std::int64_t> extents = part.extents();
      return std::vector<hsize_t>(extents.begin(), extents.end());
    };
    const Handle links = check.own(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_create_intermediate_group(links, 1));
    check(H5Pset_char_encoding(links, H5T_CSET_UTF8));
    const Handle layout = check.own(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(layout, dimensions, used_axes(chunk_shape(info())).data()));
    check(H5Pset_fletcher32(layout));
    check(H5Pset_obj_track_times(layout, false));
    const Handle space = check.own(H5Screate_simple(dimensions, used_axes(info().shape).data(), nullptr));
    type_ = make_type(check, info().type);
    dataset_ = check.own(H5Dcreate2(file, name.c_str(), type_, space, links, layout, H5P_DEFAULT));
  }

 private:
  void write_stored(const Box<3>& box, const std::byte* cells) override {
    const Checker check(writing, path_);
    const Selection selected(check, dataset_, info(), box);
    check(H5Dwrite(dataset_, type_, selected.in_memory, selected.in_file, H5P_DEFAULT, cells));
  }

  std::string path_;
  Handle type_;
  Handle dataset_;
};

struct Hdf5Writer::State {
  explicit State(const Target& target) : output(target) {}

  void reserve_object(std::int64_t bytes) {
    output.file().reserve(reserved + bytes + bytes_beside_object);
    reserved += bytes + bytes_beside_object;
  }

  OutputFile output;
  std::int64_t reserved = 0;
  Handle file;
  std::list<Hdf5DatasetWriter> datasets;
};

Hdf5Writer::Hdf5Writer(const Target& target) : state_(std::make_unique<State>(target)) {
  const Checker check(writing, target.path);
  const Handle access = file_access(check, 4 * chunk_bytes);
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));  // older formats lack checksums on metadata
  const Handle creation = check.own(H5Pcreate(H5P_FILE_CREATE));
  check(H5Pset_obj_track_times(creation, false));
  // H5Fcreate truncates the file and writes its first bytes. So reserve space once before it, to test that there is
  // some, and again after it.
  state_->output.file().reserve(bytes_beside_object);
  state_->file = check.own(H5Fcreate(state_->output.temporary_path().c_str(), H5F_ACC_TRUNC, creation, access));
  state_->reserve_object(0);
}

Hdf5Writer::Hdf5Writer(Hdf5Writer&&) noexcept = default;
Hdf5Writer& Hdf5Writer::operator=(Hdf5Writer&&) noexcept = default;
Hdf5Writer::~Hdf5Writer() = default;

ArrayWriter& Hdf5Writer::add_dataset(const std::string& name, const ArrayInfo& info) {
  Hdf5DatasetWriter& dataset = state_->datasets.emplace_back(state_->output.path(), info);
  state_->reserve_object(dataset.bytes_on_disk() + std::ssize(name));
  dataset.create(state_->file, name);
  return dataset;
}

void Hdf5Writer::add_attribute(const std::string& name, const Hdf5Attribute& value, const std::string& object) {
  const Checker check(writing, full_name(state_->output.path(), object));
  const auto add = [&](hid_t type, const void* bytes) {
    state_->reserve_object(static_cast<std::int64_t>(H5Tget_size(type) + name.size()));
    const Handle space = check.own(H5Screate(H5S_SCALAR));
    const Handle owner = check.own(H5Oopen(state_->file, object.c_str(), H5P_DEFAULT));
    check(H5Awrite(check.own(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)), type, bytes));
  };
  if (const auto* integer = std::get_if<std::int64_t>(&value)) add(H5T_NATIVE_INT64, integer);
  if (const auto* real = std::get_if<double>(&value)) add(H5T_NATIVE_DOUBLE, real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    // Of fixed length, because no checksum covers the heap of variable-length strings.
    const Handle type = check.own(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, text->size() + 1));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    add(type, text->c_str());
  }
}

OutputFile& Hdf5Writer::finish() {
  const Checker check(writing, state_->output.path());
  check(H5Fflush(state_->file, H5F_SCOPE_LOCAL));  // reports what closing a dataset would not
  state_->datasets.clear();
  hsize_t used = 0;
  check(H5Fget_filesize(state_->file, &used));
  check(H5Fclose(state_->file.release()));
  const detail::File& file = state_->output.file();
  if (ftruncate(file.descriptor(), std::min(file.size(), static_cast<std::int64_t>(used))) != 0) {
    throw InputError(detail::cannot("write", file.name()));
  }
  return state_->output;
}

}  // namespace yoke
