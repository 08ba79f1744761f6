#include <yoke/io/npy.hpp>

#include "io/npy_format.hpp"

namespace yoke {

NpyWriter::NpyWriter(const std::string& path, const ArrayInfo& info)
    : ArrayWriter(path, info), data_offset_(std::ssize(detail::format_npy_header(info))) {
  OutputFile& output = output_.emplace(path);
  output.file().reserve(data_offset_ + info.whole().cells() * static_cast<std::int64_t>(info.type.size));
  output.append(detail::format_npy_header(info));
  output.file().sync();  // so that other hosts find the file at its full size
}

NpyWriter::NpyWriter(const Attach& attach, const ArrayInfo& info)
    : ArrayWriter(attach.temporary_path, info),
      attached_(detail::File::open_to_write(attach.temporary_path)),
      data_offset_(std::ssize(detail::format_npy_header(info))) {}

void NpyWriter::write_stored(const Box<3>& box, const std::byte* cells) {
  const detail::File& file = output_ ? output_->file() : attached_;
  const detail::Runs layout(info().shape, box, static_cast<std::int64_t>(info().type.size));
  for (std::int64_t group = 0; group < layout.groups.count; ++group) {
    for (std::int64_t run = 0; run < layout.runs.count; ++run, cells += layout.length) {
      file.write_at(data_offset_ + layout.start(group, run), {cells, cells + layout.length});
    }
  }
}

void NpyWriter::commit() {
  if (output_) {
    output_->commit();
  } else {
    attached_.sync();
  }
}

}  // namespace yoke
