#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "io/hdf5_library.hpp"

namespace yoke::detail::hdf5 {

std::string reason() {
  std::string text;
  const auto keep = [](unsigned, const H5E_error2_t* error, void* kept) -> herr_t {
    auto& first = *static_cast<std::string*>(kept);
    // Skip the entries about the search for a plug-in, which would hide the one that names the missing filter.
    if (first.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN) first = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep, &text);
  if (text.starts_with("file locking") || text.starts_with("unable to lock")) {
    return "it is open elsewhere, or cannot be locked; set HDF5_USE_FILE_LOCKING=FALSE";
  }
  // Of a failed system call's long description, only the system's own message helps.
  constexpr std::string_view label = "error message = '";
  if (const std::size_t at = text.find(label); at != std::string::npos) {
    text.erase(0, at + label.size());
    return text.substr(0, text.find('\''));
  }
  return text.substr(0, text.find('\n'));
}

Handle::~Handle() {
  if (id_ < 0) return;
  const Quiet quiet;
  H5Idec_ref(id_);
}

Quiet::Quiet() {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

void Checker::fail() const {
  // HDF5 leaks a damaged header, and would print a complaint about it in its own exit handler. This handler runs first,
  // and silences it.
  [[maybe_unused]] static const int registered = std::atexit([] { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); });
  if (task_ == Task::write) throw InputError(fmt::format("cannot write {}: {}", name_, reason()));
  throw InputError(fmt::format("{} is damaged or unreadable: {}", name_, reason()));
}

bool is_hdf5(const std::string& path) {
  const Quiet quiet;
#if H5_VERSION_GE(1, 12, 0)
  return H5Fis_accessible(path.c_str(), H5P_DEFAULT) > 0;
#else
  return H5Fis_hdf5(path.c_str()) > 0;
#endif
}

Handle file_access(const Checker& check, std::size_t cache_bytes) {
  Handle access = check.own(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  constexpr std::size_t cache_slots = 4099;  // a prime
  check(H5Pset_cache(access, 0, cache_slots, cache_bytes, 1.0));
  return access;
}

Handle make_type(const Checker& check, ElementType type) {
  using enum ElementType::Kind;
  if (type.kind == opaque) return check.own(H5Tcreate(H5T_OPAQUE, type.size));
  if (type.kind == boolean) {
    Handle made = check.own(H5Tenum_create(H5T_NATIVE_INT8));
    for (const std::int8_t value : {0, 1}) check(H5Tenum_insert(made, value != 0 ? "TRUE" : "FALSE", &value));
    return made;
  }
  if (type.kind == floating) {
    Handle made = check.own(H5Tcopy(type.size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT));
    if (type.size == 2) {
      check(H5Tset_fields(made, 15, 10, 5, 0, 10));
      check(H5Tset_size(made, 2));
      check(H5Tset_ebias(made, 15));
    }
    return made;
  }
  Handle made = check.own(H5Tcopy(type.kind == signed_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64));
  check(H5Tset_size(made, type.size));
  return made;
}

ElementType element_type(const Checker& check, hid_t stored) {
  using enum ElementType::Kind;
  const H5T_class_t type_class = check(H5Tget_class(stored));
  const std::size_t size = H5Tget_size(stored);
  if (type_class == H5T_OPAQUE) return {opaque, size};
  if (size <= 8 && std::has_single_bit(size)) {
    constexpr std::size_t half_bias = 15;  // a bfloat16 has the range of a float, and would overflow a half
    if (type_class == H5T_FLOAT && size == 2 && H5Tget_ebias(stored) != half_bias) return {floating, 4};
    if (type_class == H5T_FLOAT && size > 1) return {floating, size};
    if (type_class == H5T_ENUM && check(H5Tequal(stored, make_type(check, {boolean, 1}))) > 0) return {boolean, 1};
    if (type_class == H5T_INTEGER || type_class == H5T_ENUM) {
      return {check(H5Tget_sign(stored)) == H5T_SGN_NONE ? unsigned_integer : signed_integer, size};
    }
  }
  const char* what = "cells of an unsupported type";
  if (type_class == H5T_COMPOUND) what = "complex numbers or a structured array";
  if (type_class == H5T_STRING) what = "strings";
  throw InputError(fmt::format("{} holds {}; save real numbers, such as float32 or float64", check.name(), what));
}

std::optional<std::string> read_text(const Checker& check, hid_t attribute) {
  const Handle type = check.own(H5Aget_type(attribute));
  const hssize_t count = check(H5Sget_simple_extent_npoints(check.own(H5Aget_space(attribute))));
  if (check(H5Tget_class(type)) != H5T_STRING || count != 1) return std::nullopt;
  if (check(H5Tis_variable_str(type)) > 0) {
    char* letters = nullptr;
    check(H5Aread(attribute, type, static_cast<void*>(&letters)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
    return letters != nullptr ? letters : "";
  }
  std::string text(H5Tget_size(type), '\0');
  check(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

std::string fetch_name(const Checker& check, const std::function<ssize_t(char*, std::size_t)>& get) {
  std::string name(check(get(nullptr, 0)), '\0');
  check(get(name.data(), name.size() + 1));
  return name;
}

std::string file_of(const Checker& check, hid_t object) {
  return fetch_name(check, std::bind_front(H5Fget_name, object));
}

Selection::Selection(const Checker& check, hid_t dataset, const ArrayInfo& info, const Box<3>& box) {
  const int dimensions = info.dimensions;
  std::array<hsize_t, 4> start{};
  std::array<hsize_t, 4> count{};
  count.at(dimensions) = info.components;
  for (int axis = 0; axis < dimensions; ++axis) {
    start.at(axis) = box.begin[3 - dimensions + axis];
    count.at(axis) = box.extent(3 - dimensions + axis);
  }
  in_memory = check.own(H5Screate_simple(info.components > 0 ? dimensions + 1 : dimensions, count.data(), nullptr));
  in_file = check.own(H5Dget_space(dataset));
  check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
}

std::string full_name(const std::string& path, const std::string& object) {
  return fmt::format("{}:{}{}", path, object.starts_with('/') ? "" : "/", object);
}

}  // namespace yoke::detail::hdf5
