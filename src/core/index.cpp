#include <fmt/core.h>

#include <yoke/core/index.hpp>

namespace yoke {

std::string to_string(const Index<3>& index, int dimensions) {
  std::string text = "(";
  for (int axis = 3 - dimensions; axis < 3; ++axis) text += fmt::format("{}{}", index[axis], axis < 2 ? ", " : ")");
  return text;
}

std::string to_string(const Box<3>& box, int dimensions) {
  std::string text = "[";
  for (int axis = 3 - dimensions; axis < 3; ++axis) {
    text += fmt::format("{}:{}{}", box.begin[axis], box.end[axis], axis < 2 ? ", " : "]");
  }
  return text;
}

}  // namespace yoke
