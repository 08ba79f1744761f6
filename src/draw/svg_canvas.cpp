#include <fmt/format.h>

#include <yoke/core/printable.hpp>

#include "draw/svg_canvas.hpp"
#include "topology/formats.hpp"

namespace yoke::detail {
namespace {

std::string escaped(std::string_view words) {
  std::string text;
  for (const char letter : printable(valid_utf8(words))) {  // XML has no control characters
    if (letter == '&' || letter == '<' || letter == '>') {
      text += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

void SvgCanvas::box(const SvgBox& box, std::string_view fill, std::string_view outline, double radius) {
  shapes_ +=
      fmt::format(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" rx="{:.1f}" fill="{}" stroke="{}"{}/>)"
                  "\n",
                  box.x, box.y, box.width, box.height, radius, fill, outline,
                  radius == 0 ? R"( shape-rendering="crispEdges")" : "");
}

void SvgCanvas::path(std::string_view commands, std::string_view colour, double width) {
  shapes_ +=
      fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{:.2f}\"/>\n", commands, colour, width);
}

void SvgCanvas::text(double x, double y, std::string_view words, const SvgFont& font) {
  shapes_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.1f}" fill="{}" text-anchor="{}"{}>{}</text>)"
                         "\n",
                         x, y + (0.35 * font.size), font.size, font.colour, font.anchor,
                         font.bold ? R"( font-weight="bold")" : "", escaped(words));
}

std::string SvgCanvas::document(double width, double height, std::string_view title) const {
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}"
 font-family="Helvetica, Arial, sans-serif" role="img">
<title>{2}</title>
<defs><pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse">
<path d="M-1 1l2-2M0 6L6 0M5 7l2-2" stroke="#52606d" stroke-opacity="0.35"/></pattern></defs>
<rect width="100%" height="100%" fill="white"/>
{3}</svg>
)svg",
      width, height, escaped(title), shapes_);
}

}  // namespace yoke::detail
