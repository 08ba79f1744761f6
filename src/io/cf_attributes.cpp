#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "io/cf_encoding.hpp"
#include "io/file_format.hpp"

namespace yoke::detail {
namespace {

using namespace hdf5;
using enum ElementType::Kind;

struct Numbers {
  std::vector<long double> values;
  bool is_floating = false;
  bool is_double = false;
};

/// What NetCDF writes in cells that a program left out. Bytes have such a value too, but it counts as data.
std::optional<long double> netcdf_default_fill(ElementType type) {
  if (type.size < 2) return std::nullopt;
  if (type.kind == floating) return 0x1.ep+122L;
  const int bits = 8 * static_cast<int>(type.size);
  const int margin = bits == 64 ? 2 : 1;
  return type.kind == signed_integer ? margin - std::ldexp(1.0L, bits - 1) : std::ldexp(1.0L, bits) - margin;
}

/// Whether `name` is one of `words`, apart from its case, underscores and spaces.
bool is_spelling_of(std::string name, std::initializer_list<std::string_view> words) {
  std::erase_if(name, [](char letter) { return letter == '_' || letter == ' '; });
  return std::ranges::find(words, lower_case(std::move(name))) != words.end();
}

class Attributes {
 public:
  Attributes(const Checker& check, hid_t dataset)
      : check_(check), dataset_(dataset), type_(element_type(check, check.own(H5Dget_type(dataset)))) {}

  [[nodiscard]] CfEncoding encoding() const {
    CfEncoding found;
    if (type_.kind == opaque || type_.kind == boolean) return found;
    found.is_unsigned = type_.kind == signed_integer && says_unsigned();
    refuse_other_packing();
    found.packing = packing();
    for (const long double marker : missing_markers()) {
      if (!std::isnan(marker)) found.missing.push_back(as_stored(marker, found));
    }
    const auto limits = [&](const char* name, std::string_view spelling, const std::vector<long double*>& ends) {
      for (const std::string& other : numeric_named({spelling}))
        limit(found, numbers_or_text(other, ends.size()), ends);
      limit(found, numbers(name, ends.size()), ends);  // last, so that NetCDF's own name takes precedence
    };
    limits("valid_range", "validrange", {&found.least, &found.most});
    limits("valid_min", "validmin", {&found.least});
    limits("valid_max", "validmax", {&found.most});
    if (found.least > found.most) refuse("valid_range", "a range that rises");
    return found;
  }

 private:
  [[noreturn]] void refuse(const char* name, const char* expected) const {
    throw InputError(fmt::format("the attribute '{}' of {} changes what its numbers mean, but is not {}", name,
                                 check_.name(), expected));
  }

  [[nodiscard]] bool has(const char* name) const { return check_(H5Aexists(dataset_, name)) > 0; }

  /// The attributes that hold numbers, or text with digits, under any spelling of `words`.
  [[nodiscard]] std::vector<std::string> numeric_named(std::initializer_list<std::string_view> words) const {
    std::vector<std::string> names;
    check_(H5Aiterate2(dataset_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5A_info_t>, &names));
    std::erase_if(names, [&](const std::string& name) {
      if (!is_spelling_of(name, words)) return true;
      const Handle attribute = check_.own(H5Aopen(dataset_, name.c_str(), H5P_DEFAULT));
      const H5T_class_t type_class = check_(H5Tget_class(check_.own(H5Aget_type(attribute))));
      if (type_class == H5T_FLOAT || type_class == H5T_INTEGER) return false;
      return read_text(check_, attribute).value_or("").find_first_of("0123456789") == std::string::npos;
    });
    return names;
  }

  /// HDF-EOS and other conventions pack data under attribute names of their own. Some subtract the offset before
  /// scaling, so such a dataset is refused, and not guessed at.
  void refuse_other_packing() const {
    const auto require = [&](std::initializer_list<std::string_view> words, long double neutral) {
      for (const std::string& name : numeric_named(words)) {
        if (name == "scale_factor" || name == "add_offset") continue;
        const std::vector<long double> values = numbers_or_text(name).values;
        if (std::ranges::count(values, neutral) == std::ssize(values)) continue;
        throw InputError(
            fmt::format("{} looks packed by its attribute '{}', but only scale_factor and add_offset are applied; "
                        "save the unpacked array, or remove the attribute",
                        check_.name(), name));
      }
    };
    require({"scalefactor", "bscale"}, 1);
    require({"addoffset", "bzero"}, 0);
    // These words have other uses, so they count only on integers that NetCDF's attributes do not explain.
    if (type_.kind == floating || has("scale_factor") || has("add_offset")) return;
    require({"slope"}, 1);
    require({"intercept"}, 0);
    if (numeric_named({"offset"}).empty() || numeric_named({"scalefactor", "scale", "gain"}).empty()) return;
    require({"scale", "gain"}, 1);
    require({"offset"}, 0);
  }

  /// The numbers of an attribute, or none if it is absent. It must hold exactly `count` of them, unless that is 0.
  [[nodiscard]] Numbers numbers(const char* name, std::size_t count = 0) const {
    if (!has(name)) return {};
    const Handle attribute = check_.own(H5Aopen(dataset_, name, H5P_DEFAULT));
    const Handle type = check_.own(H5Aget_type(attribute));
    const H5T_class_t type_class = check_(H5Tget_class(type));
    Numbers found{std::vector<long double>(check_(H5Sget_simple_extent_npoints(check_.own(H5Aget_space(attribute))))),
                  type_class == H5T_FLOAT, type_class == H5T_FLOAT && H5Tget_size(type) > sizeof(float)};
    const bool is_number = type_class == H5T_FLOAT || type_class == H5T_INTEGER || type_class == H5T_ENUM;
    if (!is_number || (count > 0 && found.values.size() != count))
      refuse(name, count == 2 ? "two numbers" : "a number");
    if (!found.values.empty()) check_(H5Aread(attribute, H5T_NATIVE_LDOUBLE, found.values.data()));
    return found;
  }

  /// The same, for conventions that may write their numbers as text, such as "-9999.9".
  [[nodiscard]] Numbers numbers_or_text(const std::string& name, std::size_t count = 0) const {
    std::optional<std::string> text = read_text(check_, check_.own(H5Aopen(dataset_, name.c_str(), H5P_DEFAULT)));
    if (!text) return numbers(name.c_str(), count);
    std::ranges::replace(*text, ',', ' ');
    std::istringstream words(*text + ' ');
    words.imbue(std::locale::classic());
    Numbers found;
    for (double value = 0; words >> value;) found.values.push_back(value);
    if (!words.eof() || (count > 0 && found.values.size() != count))
      refuse(name.c_str(), count == 2 ? "two numbers" : "a number");
    return found;
  }

  [[nodiscard]] bool says_unsigned() const {
    if (!has("_Unsigned")) return false;
    const std::optional<std::string> text = read_text(check_, check_.own(H5Aopen(dataset_, "_Unsigned", H5P_DEFAULT)));
    const std::string word = lower_case(text.value_or(""));
    if (word != "true" && word != "false") refuse("_Unsigned", R"("true" or "false")");
    return word == "true";
  }

  [[nodiscard]] std::optional<CfEncoding::Packing> packing() const {
    bool needs_double = type_.size > (type_.kind == floating ? 4 : 2);
    const auto term = [&](const char* name, double otherwise) {
      const Numbers found = numbers(name, 1);
      if (found.values.empty()) return otherwise;
      if (!std::isfinite(found.values.front())) refuse(name, "finite");
      needs_double |= found.is_double || !found.is_floating;
      return static_cast<double>(found.values.front());
    };
    const double scale = term("scale_factor", 1);
    const double offset = term("add_offset", 0);
    if (scale == 0) refuse("scale_factor", "a number other than zero");
    if (scale == 1 && offset == 0) return std::nullopt;
    return CfEncoding::Packing{scale, offset, needs_double ? element_type_of<double>() : element_type_of<float>()};
  }

  /// NetCDF has marked its files since version 4.4. An older file is recognised by its dimensions and its fill value.
  [[nodiscard]] bool is_netcdf(long double default_fill) const {
    if (check_(H5Aexists_by_name(dataset_, "/", "_NCProperties", H5P_DEFAULT)) > 0) return true;
    const Handle creation = check_.own(H5Dget_create_plist(dataset_));
    H5D_fill_value_t status{};
    check_(H5Pfill_value_defined(creation, &status));
    if (!has("DIMENSION_LIST") || status != H5D_FILL_VALUE_USER_DEFINED) return false;
    long double fill = 0;
    check_(H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &fill));
    return fill == default_fill;
  }

  [[nodiscard]] std::vector<long double> missing_markers() const {
    std::vector<long double> markers = numbers("_FillValue").values;
    const std::optional<long double> fill = netcdf_default_fill(type_);
    if (markers.empty() && fill && is_netcdf(*fill)) markers.push_back(*fill);
    for (const long double marker : numbers("missing_value").values) markers.push_back(marker);
    for (const std::string& name :
         numeric_named({"fillvalue", "missingvalue", "codemissingvalue", "nodata", "nodatavalue", "nodatavals"})) {
      if (name == "_FillValue" || name == "missing_value") continue;
      for (const long double marker : numbers_or_text(name).values) {
        // Outside NetCDF, a fill value of zero is just the array's initial value, and does not mean missing data.
        if (marker != 0 || !is_spelling_of(name, {"fillvalue"})) markers.push_back(marker);
      }
    }
    return markers;
  }

  /// Converts an attribute's value to what a cell would store. For example, an attribute is often a double, such as
  /// 1e20, where the cells hold the nearest float.
  [[nodiscard]] long double as_stored(long double value, const CfEncoding& found) const {
    if (type_ == element_type_of<float>()) return static_cast<float>(value);
    return found.is_unsigned && value < 0 ? value + std::ldexp(1.0L, 8 * static_cast<int>(type_.size)) : value;
  }

  void limit(CfEncoding& found, const Numbers& limits, const std::vector<long double*>& ends) const {
    for (std::size_t each = 0; each < limits.values.size(); ++each) {
      long double* end = ends[each];
      if (std::isnan(limits.values[each])) continue;
      // On packed integers, floating-point limits refer to the unpacked values.
      if (found.packing && limits.is_floating && type_.kind != floating) {
        if (found.packing->scale < 0) end = end == &found.least ? &found.most : &found.least;
        *end = std::round((limits.values[each] - found.packing->offset) / found.packing->scale);
      } else {
        *end = as_stored(limits.values[each], found);
      }
    }
  }

  const Checker& check_;
  hid_t dataset_;
  ElementType type_;
};

}  // namespace

CfEncoding CfEncoding::of(const Checker& check, hid_t dataset) { return Attributes(check, dataset).encoding(); }

}  // namespace yoke::detail
