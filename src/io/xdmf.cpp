#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/io/output_file.hpp>
#include <yoke/io/xdmf.hpp>

namespace yoke {
namespace {

namespace fs = std::filesystem;

std::string escaped(std::string_view text) {
  std::string xml;
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      throw InputError(fmt::format("XDMF cannot hold the control character in '{}'", text));
    }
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

constexpr std::string_view array_template = R"(        <Attribute Name="{}" AttributeType="Scalar" Center="Node">
          <DataItem Format="HDF" NumberType="{}" Precision="{}" Dimensions="{}">{}</DataItem>
        </Attribute>
)";

constexpr std::string_view file_template = R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0">
  <Domain>
    <Grid Name="series" GridType="Collection" CollectionType="Temporal">
{}{}    </Grid>
  </Domain>
</Xdmf>
)";

}  // namespace

XdmfSeries::XdmfSeries(std::string path, const std::array<double, 3>& spacing)
    : path_(std::move(path)), spacing_(spacing) {
  const OutputFile trial(path_);
}

void XdmfSeries::add_step(double time, const std::vector<Array>& arrays) {
  if (arrays.empty()) throw InputError(fmt::format("a step of {} needs at least one array", path_));
  const Index<3>& shape = arrays.front().info.shape;
  const std::string extents = fmt::format("{}", fmt::join(shape.at, " "));
  std::string attributes;
  for (const Array& array : arrays) {
    if (array.info.shape != shape) {
      throw InputError(fmt::format("'{}' and '{}' differ in shape, so they cannot share a step of {}",
                                   arrays.front().name, array.name, path_));
    }
    attributes += fmt::format(array_template, escaped(array.name), number_type(array), array.info.type.size, extents,
                              escaped(location(array, path_)));
  }
  const std::string step = fmt::format(step_template, time, extents, fmt::join(spacing_, " "), attributes);
  OutputFile file(path_);
  file.append(fmt::format(file_template, steps_, step));
  file.commit();
  steps_ += step;
}

}  // namespace yoke
