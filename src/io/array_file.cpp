#include <yoke/io/array_file.hpp>

namespace yoke {

ArrayFile::ArrayFile(const std::string& path, const ArrayInfo& info, const std::string& name) {
  for (const std::string suffix : {".h5", ".hdf5"}) {
    const std::size_t named = path.rfind(suffix + ":");
    if (named == std::string::npos && !path.ends_with(suffix)) continue;
    const std::size_t file_length = named == std::string::npos ? path.size() : named + suffix.size();
    hdf5_.emplace(path.substr(0, file_length));
    writer_ = &hdf5_->add_dataset(file_length < path.size() ? path.substr(file_length + 1) : name, info);
    return;
  }
  writer_ = &npy_.emplace(path, info);
}

}  // namespace yoke
