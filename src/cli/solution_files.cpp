#include <filesystem>

#include <fmt/core.h>

#include "interrupt.hpp"
#include "solution_files.hpp"

namespace yoke::cli {

bool same_file(const std::string& array_path, const std::string& path) {
  const auto resolved = [](const std::string& name) {
    std::error_code unusable;  // opening it will say why
    const auto real = std::filesystem::weakly_canonical(std::filesystem::absolute(name), unusable);
    return unusable ? name : real.string();
  };
  if (array_path.empty() || path.empty()) return false;
  const std::size_t colon = array_path.find(':', array_path.rfind(".h"));
  return resolved(array_path.substr(0, colon)) == resolved(path);
}

SolutionFiles::SolutionFiles(ProcessGroup& group, const std::string& array_path, const std::string& image_path,
                             const ArrayInfo& info)
    : group_(group), info_(info), wanted_(!array_path.empty() || !image_path.empty()) {
  if (array_path.ends_with(".png")) throw InputError(fmt::format("-o writes an array; use --image for {}", array_path));
  if (same_file(array_path, image_path)) throw InputError(fmt::format("-o and --image both name {}", image_path));
  group.agree([&] {
    if (group.rank() != 0) return;
    if (!array_path.empty()) array_.emplace(array_path, info, "u");
    if (!image_path.empty()) {
      image_.emplace(image_path);
      picture_.emplace(last_axes<2>(info.shape));
    }
  });
}

void SolutionFiles::write(const Box<3>& box, const void* cells) {
  throw_if_interrupted();
  if (array_) array_->write(box, cells);
  const std::int64_t plane = info_.shape[0] / 2 - box.begin[0];
  if (picture_ && plane >= 0 && plane < box.extent(0)) {
    const Box<2> face = last_axes<2>(box);
    picture_->add(face, info_.type, static_cast<const std::byte*>(cells) + plane * face.cells() * info_.type.size);
  }
}

void SolutionFiles::commit() {
  group_.agree([&] {
    if (array_) array_->commit();
    if (picture_) picture_->save_png(*image_);
  });
}

}  // namespace yoke::cli
