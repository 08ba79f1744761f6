// Checks the other files that hold a dataset's cells: the sources of a virtual dataset, and raw external files.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <sstream>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/io/detail/file.hpp>

#include "io/cf_encoding.hpp"
#include "io/hdf5_dataset.hpp"
#include "io/lzf_filter.hpp"

namespace yoke::detail::hdf5 {
namespace {

namespace fs = std::filesystem;

void check_filters(const Checker& check, hid_t creation) {
  for (int position = 0; position < check(H5Pget_nfilters(creation)); ++position) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        check(H5Pget_filter2(creation, position, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0 || (filter == lzf_filter && register_lzf())) continue;
    throw InputError(
        fmt::format("{} needs HDF5's plug-in for filter {} ('{}'); install it or name its folder in "
                    "HDF5_PLUGIN_PATH{}",
                    check.name(), filter, name.data(), filter == lzf_filter ? ", or build yoke with liblzf-dev" : ""));
  }
}

void add_external_files(const Checker& check, hid_t dataset, hid_t creation, std::vector<std::string>& files) {
  const int count = check(H5Pget_external_count(creation));
  if (count == 0) return;
  const Handle access = check.own(H5Dget_access_plist(dataset));
  const fs::path prefix = fetch_name(check, std::bind_front(H5Pget_efile_prefix, hid_t{access}));
  hsize_t left = check(H5Sget_simple_extent_npoints(check.own(H5Dget_space(dataset)))) *
                 H5Tget_size(check.own(H5Dget_type(dataset)));
  for (int part = 0; part < count && left > 0; ++part) {
    std::array<char, 4097> name{};
    off_t offset = 0;
    hsize_t size = 0;
    check(H5Pget_external(creation, part, name.size() - 1, name.data(), &offset, &size));
    size = std::min(size, left);
    left -= size;
    const std::string path = files.emplace_back(prefix / name.data());
    std::error_code missing;
    const std::uintmax_t found = fs::file_size(path, missing);
    if (!missing && found >= offset + size) continue;
    throw InputError(
        fmt::format("{} keeps its cells in {}, which is {}", check.name(), path, missing ? "missing" : "truncated"));
  }
}

/// Looks where HDF5 does, in its order: see the manual of H5Pset_virtual. Empty if the file is in none of the places.
std::string find_virtual_source(const Checker& check, hid_t dataset, fs::path name) {
  const fs::path own_file = file_of(check, dataset);
  std::vector<fs::path> places;
  if (name.is_absolute()) places.push_back(std::exchange(name, name.filename()));
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream folders(prefixes != nullptr ? prefixes : "");
  for (std::string folder; std::getline(folders, folder, ':');) places.push_back(folder / name);
  const Handle settings = check.own(H5Dget_access_plist(dataset));
  const std::string prefix = fetch_name(check, std::bind_front(H5Pget_virtual_prefix, hid_t{settings}));
  if (!prefix.empty()) places.push_back(prefix / name);
  places.insert(places.end(), {own_file.parent_path() / name, name, fs::canonical(own_file).parent_path() / name});
  const auto found =
      std::ranges::find_if(places, [](const fs::path& place) { return access(place.c_str(), F_OK) == 0; });
  return found == places.end() ? "" : *found;
}

/// Whether `source` still has all the cells that a mapping takes from it.
bool covers(const Checker& check, hid_t source, hid_t taken, hid_t filled) {
  const Handle space = check.own(H5Dget_space(source));
  if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
    return check(H5Sget_simple_extent_npoints(space)) == check(H5Sget_select_npoints(filled));
  }
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  const int dimensions = check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  check(H5Sget_select_bounds(taken, first.data(), last.data()));
  return dimensions == check(H5Sget_simple_extent_ndims(taken)) &&
         std::equal(last.begin(), last.begin() + dimensions, extents.begin(), std::less());
}

bool is_unlimited(const Checker& check, hid_t selection) {
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS || check(H5Sis_regular_hyperslab(selection)) == 0)
    return false;
  std::array<hsize_t, H5S_MAX_RANK> counts{};
  std::array<hsize_t, H5S_MAX_RANK> blocks{};
  check(H5Sget_regular_hyperslab(selection, nullptr, nullptr, counts.data(), blocks.data()));
  return std::ranges::max(counts) == H5S_UNLIMITED || std::ranges::max(blocks) == H5S_UNLIMITED;
}

/// A mapping writes "%%" for "%".
std::string unescaped(std::string name) {
  for (std::size_t at = name.find("%%"); at != std::string::npos; at = name.find("%%", at + 1)) name.erase(at, 1);
  return name;
}

void add_sources(const Checker& check, hid_t dataset, int depth, Sources& sources);

void add_virtual_source(const Checker& check, hid_t dataset, hid_t creation, std::size_t mapping, int depth,
                        Sources& sources) {
  const auto name_by = [&](auto get) { return unescaped(fetch_name(check, std::bind_front(get, creation, mapping))); };
  const std::string file_name = name_by(H5Pget_virtual_filename);
  const std::string dataset_name = name_by(H5Pget_virtual_dsetname);
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{} is a virtual dataset whose source {} {}", check.name(),
                                 full_name(file_name, dataset_name), cause));
  };
  const Handle filled = check.own(H5Pget_virtual_vspace(creation, mapping));
  if (check(H5Sget_select_type(filled)) == H5S_SEL_NONE) return;
  if (is_unlimited(check, filled))
    refuse("has no set size, so a missing part would not show; copy the array with h5py");
  constexpr int most_depth = 8;
  if (depth == most_depth) refuse(fmt::format("leads back to it, or through more than {} others", most_depth));

  Handle file = check.own(H5Iget_file_id(dataset));
  if (file_name != ".") {  // which stands for the dataset's own file
    const std::string path = find_virtual_source(check, dataset, file_name);
    if (path.empty()) refuse("is missing");
    File::open_to_read(path);  // its errors are clearer than HDF5's
    // Open it with the same settings that HDF5 will use, so that any obstacle, such as a writer's lock, shows now.
    const Handle access = check.own(H5Fget_access_plist(file));
    const hid_t opened = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
    if (opened < 0) refuse("cannot be opened: " + reason());
    file = Handle(opened);
  }
  const Handle source(H5Dopen2(file, dataset_name.c_str(), H5P_DEFAULT));
  if (source < 0) refuse("is missing");
  if (!covers(check, source, check.own(H5Pget_virtual_srcspace(creation, mapping)), filled))
    refuse("has another shape");
  if (const CfEncoding own = CfEncoding::of(check, source);
      !own.changes_nothing() && own != CfEncoding::of(check, dataset)) {
    refuse("is packed or marks missing values, by attributes that the virtual dataset does not share");
  }
  add_sources(check, source, depth + 1, sources);
  sources.kept_open.push_back(std::move(file));
}

bool fill_value_is_missing(const Checker& check, hid_t dataset, hid_t creation) {
  long double fill = 0;
  if (H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &fill) < 0) return false;  // it has none, or it is no number
  return std::isnan(fill) || std::ranges::count(CfEncoding::of(check, dataset).missing, fill) > 0;
}

/// HDF5 gives the fill value where no source is mapped.
void check_all_mapped(const Checker& check, hid_t dataset, hid_t creation, std::size_t mappings) {
  std::optional<Handle> mapped;
  for (std::size_t mapping = 0; mapping < mappings; ++mapping) {
    Handle filled = check.own(H5Pget_virtual_vspace(creation, mapping));
    const H5S_sel_type kind = check(H5Sget_select_type(filled));
    if (kind == H5S_SEL_ALL) return;
    if (kind == H5S_SEL_NONE) continue;
    if (mapped) {
      check(H5Smodify_select(*mapped, H5S_SELECT_OR, filled));
    } else {
      mapped = std::move(filled);
    }
  }
  const hssize_t cells = check(H5Sget_simple_extent_npoints(check.own(H5Dget_space(dataset))));
  const hssize_t unmapped = cells - (mapped ? check(H5Sget_select_npoints(*mapped)) : 0);
  if (unmapped <= 0 || fill_value_is_missing(check, dataset, creation)) return;
  throw InputError(
      fmt::format("{} is a virtual dataset, and {} of its {} cells have no source; map them, or mark "
                  "its fill value as missing with _FillValue",
                  check.name(), unmapped, cells));
}

void add_sources(const Checker& check, hid_t dataset, int depth, Sources& sources) {
  sources.files.push_back(file_of(check, dataset));
  const Handle creation = check.own(H5Dget_create_plist(dataset));
  check_filters(check, creation);
  add_external_files(check, dataset, creation, sources.files);
  if (check(H5Pget_layout(creation)) != H5D_VIRTUAL) return;
  std::size_t mappings = 0;
  check(H5Pget_virtual_count(creation, &mappings));
  for (std::size_t mapping = 0; mapping < mappings; ++mapping) {
    add_virtual_source(check, dataset, creation, mapping, depth, sources);
  }
  check_all_mapped(check, dataset, creation, mappings);
}

}  // namespace

Sources checked_sources(const Checker& check, hid_t dataset) {
  Sources sources;
  add_sources(check, dataset, 0, sources);
  return sources;
}

}  // namespace yoke::detail::hdf5
