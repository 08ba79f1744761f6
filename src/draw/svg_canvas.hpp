#pragma once

#include <string>
#include <string_view>

namespace yoke::detail {

inline constexpr std::string_view ink = "#1f2933";
inline constexpr std::string_view grey = "#616e7c";

struct SvgBox {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

struct SvgFont {
  double size = 12;
  std::string_view colour = ink;
  std::string_view anchor = "middle";  ///< or "start", or "end"
  bool bold = false;
};

/// Collects shapes, with later ones on top. Text is escaped, so it may hold anything.
class SvgCanvas {
 public:
  /// A fill of diagonal lines.
  static constexpr std::string_view hatch = "url(#hatch)";

  void box(const SvgBox& box, std::string_view fill, std::string_view outline = "none", double radius = 0);
  /// `commands` is SVG path data.
  void path(std::string_view commands, std::string_view colour, double width);
  /// `y` is the middle of the letters.
  void text(double x, double y, std::string_view words, const SvgFont& font = {});

  [[nodiscard]] std::string document(double width, double height, std::string_view title) const;

 private:
  std::string shapes_;
};

}  // namespace yoke::detail
