#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/io/detail/file.hpp>
#include <yoke/io/hdf5.hpp>

#include "io/file_format.hpp"
#include "io/hdf5_dataset.hpp"

namespace yoke {
namespace {

using namespace detail::hdf5;

constexpr auto reading = Checker::Task::read;

/// NetCDF makes an empty dataset of each dimension that has no coordinates.
bool is_bare_dimension(const Checker& check, hid_t dataset) {
  if (check(H5Aexists(dataset, "NAME")) == 0) return false;
  const std::optional<std::string> name = read_text(check, check.own(H5Aopen(dataset, "NAME", H5P_DEFAULT)));
  return name && name->starts_with("This is a netCDF dimension but not a netCDF variable");
}

/// Where the soft or external link `name` points. Nothing if it is no such link.
std::optional<std::string> link_target(const Checker& check, hid_t file, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return std::nullopt;
  std::string value(link.u.val_size, '\0');
  check(H5Lget_val(file, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  if (link.type != H5L_TYPE_EXTERNAL) return value.substr(0, value.find('\0'));
  const char* other_file = nullptr;
  const char* object = nullptr;
  check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &object));
  return full_name(other_file, object);
}

/// "no dataset", "/u, /v", or the first few of many.
std::string list(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  if (names.empty()) return "no dataset";
  const std::span shown(names.data(), std::min(names.size(), most));
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > most ? " and more" : "");
}

}  // namespace

struct Hdf5Reader::State {
  std::string path;
  Handle file;
};

Hdf5Reader::Hdf5Reader(const std::string& path) {
  const std::optional<detail::FileFormat> format = detail::format_of(detail::File::open_to_read(path));
  if (!format) throw InputError(fmt::format("{} is not an HDF5 file, or its start is damaged", path));
  if (format != detail::hdf5_format) {
    throw InputError(fmt::format("{} is {}, not an HDF5 file{}{}", path, format->name,
                                 format->to_array.empty() ? "" : "; ", format->to_array));
  }
  const Checker check(reading, path);
  Handle file = check.own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access(check, reader_cache_bytes)));
  state_ = std::make_unique<State>(path, std::move(file));
}

Hdf5Reader::Hdf5Reader(Hdf5Reader&&) noexcept = default;
Hdf5Reader& Hdf5Reader::operator=(Hdf5Reader&&) noexcept = default;
Hdf5Reader::~Hdf5Reader() = default;

std::vector<std::string> Hdf5Reader::links() const {
  const Checker check(reading, state_->path);
  std::vector<std::string> names;
  check(H5Lvisit(state_->file, H5_INDEX_NAME, H5_ITER_NATIVE, collect_name<H5L_info_t>, &names));
  for (std::string& name : names) name.insert(name.begin(), '/');
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Hdf5Reader::datasets() const {
  const Checker check(reading, state_->path);
  std::vector<std::string> names = links();
  std::erase_if(names, [&](const std::string& name) {
    if (link_target(check, state_->file, name)) return true;
    const Handle object = check.own(H5Oopen(state_->file, name.c_str(), H5P_DEFAULT));
    return H5Iget_type(object) != H5I_DATASET || is_bare_dimension(check, object);
  });
  return names;
}

std::unique_ptr<ArrayReader> Hdf5Reader::open(const std::string& dataset, LastAxis last_axis) const {
  const Checker check(reading, full_name(state_->path, dataset));
  if (const Handle trial(H5Dopen2(state_->file, dataset.c_str(), H5P_DEFAULT));
      trial < 0 || is_bare_dimension(check, trial)) {
    if (const std::optional<std::string> target = link_target(check, state_->file, dataset)) {
      throw InputError(fmt::format("{} is a link to {}, which is missing or not a dataset", check.name(), *target));
    }
    const std::vector<std::string> names = datasets();
    if (std::ranges::none_of(names, [&](const auto& name) { return name == dataset || name == '/' + dataset; })) {
      throw InputError(fmt::format("{} has no dataset '{}'; it holds {}", state_->path, dataset, list(names)));
    }
  }
  return open_dataset(check, state_->file, dataset, last_axis);
}

std::unique_ptr<ArrayReader> Hdf5Reader::open(LastAxis last_axis) const {
  const std::vector<std::string> names = datasets();
  if (names.size() == 1) return open(names.front(), last_axis);
  const std::string remedy = names.empty() ? "" : "; name one, as in " + full_name(state_->path, names.front());
  throw InputError(fmt::format("{} holds {}{}", state_->path, list(names), remedy));
}

std::vector<std::string> Hdf5Reader::attributes(const std::string& object) const {
  const Checker check(reading, state_->path);
  std::vector<std::string> names;
  check(H5Aiterate_by_name(state_->file, object.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr,
                           collect_name<H5A_info_t>, &names, H5P_DEFAULT));
  std::ranges::sort(names);
  return names;
}

std::optional<Hdf5Attribute> Hdf5Reader::attribute(const std::string& name, const std::string& object) const {
  const Checker check(reading, state_->path);
  const Handle owner = check.own(H5Oopen(state_->file, object.c_str(), H5P_DEFAULT));
  if (check(H5Aexists(owner, name.c_str())) == 0) return std::nullopt;
  const Handle attribute = check.own(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  const Handle type = check.own(H5Aget_type(attribute));
  const auto number = [&](auto value, hid_t memory_type) {
    check(H5Aread(attribute, memory_type, &value));
    return value;
  };
  if (check(H5Sget_simple_extent_npoints(check.own(H5Aget_space(attribute)))) == 1) {
    const H5T_class_t type_class = check(H5Tget_class(type));
    if (type_class == H5T_INTEGER) {
      // Check the range first, because HDF5 would silently clamp the value.
      if (number(std::uint64_t{}, H5T_NATIVE_UINT64) > std::numeric_limits<std::int64_t>::max()) {
        throw InputError(
            fmt::format("attribute '{}' of {} is too large for int64", name, full_name(state_->path, object)));
      }
      return number(std::int64_t{}, H5T_NATIVE_INT64);
    }
    if (type_class == H5T_FLOAT) return number(double{}, H5T_NATIVE_DOUBLE);
  }
  if (const std::optional<std::string> text = read_text(check, attribute)) return *text;
  throw InputError(
      fmt::format("attribute '{}' of {} is not one number or string", name, full_name(state_->path, object)));
}

}  // namespace yoke
