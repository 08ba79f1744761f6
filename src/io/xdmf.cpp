#include <algorithm>
#include <filesystem>
#include <locale>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/io/output_file.hpp>
#include <yoke/io/xdmf.hpp>

namespace yoke {
namespace {

namespace fs = std::filesystem;

/// Whether `text` is UTF-8, and has only characters that XML allows within a line.
bool is_xml_text(std::string_view text) {
  const std::u8string bytes(text.begin(), text.end());
  std::u32string letters(text.size(), U' ');
  std::mbstate_t state{};
  const char8_t* read = nullptr;
  char32_t* written = nullptr;
  const auto result = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
                          .in(state, bytes.data(), bytes.data() + bytes.size(), read, letters.data(),
                              letters.data() + letters.size(), written);
  return result == std::codecvt_base::ok && std::ranges::none_of(letters, [](char32_t letter) {
           return letter < U' ' || (letter >= 0xd800 && letter <= 0xdfff) || letter == 0xfffe || letter == 0xffff;
         });
}

std::string escaped(std::string_view text) {
  if (!is_xml_text(text)) {
    throw InputError(
        fmt::format("XDMF cannot hold the name '{}', which is not UTF-8 or has a control character", text));
  }
  std::string xml;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"").find(letter) != std::string_view::npos;
    xml += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return xml;
}

const char* number_type(const XdmfSeries::Array& array) {
  using enum ElementType::Kind;
  const auto [kind, size] = array.info.type;
  if (kind == opaque || (kind == floating && size == 2)) {
    throw InputError(fmt::format("XDMF cannot show '{}', whose cells are {}", array.name, to_string(array.info.type)));
  }
  if (kind == floating) return "Float";
  if (size == 1) return kind == signed_integer ? "Char" : "UChar";
  return kind == signed_integer ? "Int" : "UInt";
}

/// Relative to the XDMF file, so that the folder can move.
std::string location(const XdmfSeries::Array& array, const std::string& xdmf_path) {
  const std::string file = fs::proximate(fs::absolute(array.file), fs::absolute(xdmf_path).parent_path());
  if ((file + array.dataset).find(':') != std::string::npos) {
    throw InputError(fmt::format("XDMF cannot refer to '{}' in {}: a name has a colon", array.dataset, array.file));
  }
  return fmt::format("{}:{}{}", file, array.dataset.starts_with('/') ? "" : "/", array.dataset);
}

// Every grid is declared in three dimensions, which keeps x along x: some readers turn a 2D mesh into the y-z plane.
constexpr std::string_view step_template = R"(      <Grid Name="grid" GridType="Uniform">
        <Time Value="{}"/>
        <Topology TopologyType="3DCoRectMesh" Dimensions="{}"/>
        <Geometry GeometryType="ORIGIN_DXDYDZ">
          <DataItem Format="XML" NumberType="Float" Precision="8" Dimensions="3">0 0 0</DataItem>
          <DataItem Format="XML" NumberType="Float" Precision="8" Dimensions="3">{}</DataItem>
        </Geometry>
{}      </Grid>
)";

constexpr std::string_view array_template = R"(        <Attribute Name="{}" AttributeType="{}" Center="Node">
          {}
        </Attribute>
)";

constexpr std::string_view dataset_template =
    R"(<DataItem Format="HDF" NumberType="{}" Precision="{}" Dimensions="{}">{}</DataItem>)";

// The three rows are the start, the stride and the count on each axis of the dataset.
constexpr std::string_view component_template = R"(<DataItem ItemType="HyperSlab" Dimensions="{}">
            <DataItem Format="XML" Dimensions="3 {}">{} {} {}</DataItem>
            {}
          </DataItem>)";

constexpr std::string_view file_template = R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0">
  <Domain>
    <Grid Name="series" GridType="Collection" CollectionType="Temporal">
{}    </Grid>
  </Domain>
</Xdmf>
)";

/// Older readers assume that any vector has three components, so only the lengths that XDMF has a type for become one
/// attribute. Any other length becomes a scalar attribute for each component.
std::string attributes_of(const XdmfSeries::Array& array, const std::string& xdmf_path) {
  const std::string name = escaped(array.name);
  const std::string grid = fmt::format("{}", fmt::join(array.info.shape.at, " "));
  const auto dataset = [&](const std::string& extents) {
    return fmt::format(dataset_template, number_type(array), array.info.type.size, extents,
                       escaped(location(array, xdmf_path)));
  };
  const std::int64_t components = array.info.numbers_per_cell();
  if (components == 1) return fmt::format(array_template, name, "Scalar", dataset(grid));
  if (components <= 3 || components == 9) {
    return fmt::format(array_template, name, components == 9 ? "Tensor" : "Vector",
                       dataset(fmt::format("{} {}", grid, components)));
  }
  const std::vector<std::int64_t> extents = array.info.extents();
  std::vector<std::int64_t> start(extents.size(), 0);
  const std::vector<std::int64_t> stride(extents.size(), 1);
  std::vector<std::int64_t> count = extents;
  count.back() = 1;
  std::string attributes;
  for (; start.back() < components; ++start.back()) {
    attributes +=
        fmt::format(array_template, fmt::format("{}_{}", name, start.back()), "Scalar",
                    fmt::format(component_template, grid, extents.size(), fmt::join(start, " "), fmt::join(stride, " "),
                                fmt::join(count, " "), dataset(fmt::format("{}", fmt::join(extents, " ")))));
  }
  return attributes;
}

}  // namespace

XdmfSeries::XdmfSeries(std::string path, const std::array<double, 3>& spacing)
    : path_(std::move(path)), spacing_(spacing) {
  const OutputFile trial(Target{path_, FileKind::xdmf});
}

void XdmfSeries::check(const std::vector<Array>& arrays) const { std::ignore = describe(0, arrays); }

void XdmfSeries::keep_step(double time, const std::vector<Array>& arrays) { steps_ += describe(time, arrays); }

void XdmfSeries::save() const { write(steps_); }

void XdmfSeries::add_step(double time, const std::vector<Array>& arrays) {
  std::string steps = steps_ + describe(time, arrays);
  write(steps);
  steps_ = std::move(steps);
}

std::string XdmfSeries::describe(double time, const std::vector<Array>& arrays) const {
  if (arrays.empty()) throw InputError(fmt::format("a step of {} needs at least one array", path_));
  const Index<3>& shape = arrays.front().info.shape;
  const std::string extents = fmt::format("{}", fmt::join(shape.at, " "));
  std::string attributes;
  for (const Array& array : arrays) {
    if (array.info.shape != shape) {
      throw InputError(fmt::format("'{}' and '{}' differ in shape, so they cannot share a step of {}",
                                   arrays.front().name, array.name, path_));
    }
    attributes += attributes_of(array, path_);
  }
  return fmt::format(step_template, time, extents, fmt::join(spacing_, " "), attributes);
}

void XdmfSeries::write(const std::string& steps) const {
  OutputFile file(Target{path_, FileKind::xdmf});
  file.append(fmt::format(file_template, steps));
  file.commit();
}

}  // namespace yoke
