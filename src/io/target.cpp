// The one place that decides whether a file may be replaced.

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/io/hdf5.hpp>
#include <yoke/io/target.hpp>

#include "io/file_format.hpp"
#include "io/hdf5_library.hpp"
#include "io/links.hpp"
#include "io/system_error.hpp"

namespace yoke {
namespace {

using namespace detail;

struct Rules {
  std::string_view name;
  std::optional<FileFormat> format;  ///< none for plain text
  std::array<std::string_view, 3> endings;
  /// People name checkpoints and text files freely, so those accept any ending that does not suggest another format.
  bool takes_other_endings = false;
};

Rules rules_of(FileKind kind) {
  constexpr std::array<std::string_view, 3> hdf5_endings{".h5", ".hdf5"};
  switch (kind) {
    case FileKind::any:
    case FileKind::text:
      break;
    case FileKind::csv:
      return {"CSV", std::nullopt, {".csv", ".tsv", ".txt"}, true};
    case FileKind::json:
      return {"JSON", json_format, {".json"}};
    case FileKind::svg:
      return {"an SVG drawing", svg_format, {".svg"}};
    case FileKind::png:
      return {"a PNG picture", png_format, {".png"}};
    case FileKind::xdmf:
      return {"XDMF", xdmf_format, {".xdmf", ".xmf"}};
    case FileKind::npy:
      return {"a .npy array", npy_format, {".npy"}};
    case FileKind::hdf5:
    case FileKind::hdf5_array:
      return {"HDF5", hdf5_format, hdf5_endings, true};
    case FileKind::checkpoint:
      return {"a checkpoint", hdf5_format, hdf5_endings, true};
    case FileKind::table:
      return {"a saved table", hdf5_format, hdf5_endings, true};
    case FileKind::frame:
      return {"a frame of a time series", hdf5_format, hdf5_endings};
  }
  return {"plain text", std::nullopt, {".txt"}, true};
}

bool promises_a_format(std::string_view ending) {
  constexpr std::array endings{".7z",      ".arrow", ".bam",  ".bgz", ".bz2",  ".csv",  ".fa",   ".fasta", ".fastq",
                               ".fna",     ".fq",    ".gz",   ".h5",  ".hdf5", ".html", ".jf",   ".jpeg",  ".jpg",
                               ".json",    ".jsonl", ".lz4",  ".mat", ".nc",   ".nc4",  ".npy",  ".npz",   ".ods",
                               ".parquet", ".pdf",   ".pkl",  ".png", ".svg",  ".tar",  ".tgz",  ".tif",   ".tiff",
                               ".tsv",     ".txt",   ".vti",  ".vtk", ".xdmf", ".xls",  ".xlsx", ".xmf",   ".xml",
                               ".xz",      ".yaml",  ".zarr", ".zip", ".zst"};
  return std::ranges::find(endings, ending) != endings.end();
}

void check_name(const std::string& path, const Rules& rules) {
  const std::string ending = ending_of(path);
  if (ending.empty() || std::ranges::find(rules.endings, ending) != rules.endings.end()) return;
  if (rules.takes_other_endings && !promises_a_format(ending)) return;
  throw InputError(fmt::format("cannot write {}: it would be {}, not {}; end its name in {}", path, rules.name, ending,
                               rules.endings.front()));
}

/// Throws InputError if `path` cannot be written. Returns whether a non-empty file is there now.
bool check_writable(const std::string& path) {
  if (path.empty()) throw InputError("the name of an output file is empty");
  if (path == "-") throw InputError("cannot write -: an output must be a file, not standard output; give it a name");
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT || path.ends_with('/')) throw InputError(cannot("write", path));
    return false;
  }
  if (S_ISDIR(status.st_mode)) throw InputError(cannot("write", path, EISDIR));
  if (!S_ISREG(status.st_mode)) throw InputError(fmt::format("cannot write {}: it is a pipe or a device", path));
  if (access(path.c_str(), W_OK) != 0) throw InputError(cannot("write", path));
  follow_links(path);
  return status.st_size > 0;
}

/// The kind of one of yoke's own files, or else `hdf5`.
FileKind kind_of(const Hdf5Reader& file) {
  const std::vector<std::string> attributes = file.attributes();
  if (attributes == std::vector<std::string>{"time", "version"}) return FileKind::frame;
  const std::optional<Hdf5Attribute> format = file.attribute("format");
  if (format == Hdf5Attribute("yoke checkpoint")) return FileKind::checkpoint;
  for (const char* table : {"yoke map", "yoke set", "yoke multimap"}) {
    if (format == Hdf5Attribute(table)) return FileKind::table;
  }
  return FileKind::hdf5;
}

/// Refuses a file that holds anything besides the target's dataset. Users may expect the dataset to be added to the
/// file, but the whole file is replaced.
void check_holds_only(const Hdf5Reader& file, const Target& target) {
  const auto refuse = [&](const std::string& lost) {
    throw InputError(fmt::format("writing {} replaces the whole file, which would lose {}; choose another file",
                                 hdf5::full_name(target.path, target.dataset), lost));
  };
  const std::string dataset = std::filesystem::path("/" + target.dataset + "/").lexically_normal();
  std::vector<std::string> objects = file.links();
  for (const std::string& link : objects) {
    if (!dataset.starts_with(link + '/')) refuse(hdf5::full_name(target.path, link));
  }
  objects.emplace_back("/");
  for (const std::string& object : objects) {
    const std::vector<std::string> attributes = file.attributes(object);
    if (attributes.empty()) continue;
    refuse(fmt::format("the attribute '{}' of {}", attributes.front(), hdf5::full_name(target.path, object)));
  }
}

void check_is_not_later(const Hdf5Reader& file, const Target& target) {
  const Hdf5Attribute saved = file.attribute("steps_done").value_or(std::int64_t{0});
  const auto* step = std::get_if<std::int64_t>(&saved);
  if (step == nullptr || *step <= target.step) return;
  throw InputError(
      fmt::format("{} is a checkpoint of step {}, and this run is only at step {}; load it to continue, "
                  "or replace it with .overwrite = true",
                  target.path, *step, target.step));
}

void check_contents(const Target& target, const Rules& rules) {
  const auto refuse = [&](std::string_view found) {
    throw InputError(fmt::format("{} is {}, which yoke does not replace with {}; remove it or choose another name",
                                 target.path, found, rules.name));
  };
  const bool replaces_only_its_kind =
      target.kind == FileKind::checkpoint || target.kind == FileKind::table || target.kind == FileKind::frame;
  const std::optional<FileFormat> format = format_of(File::open_to_read(target.path));
  if (format && format != rules.format) refuse(format->name);
  if (!format && replaces_only_its_kind) refuse("a file of another kind");
  if (format != hdf5_format || target.kind == FileKind::hdf5) return;

  const Hdf5Reader file(target.path);
  if (target.kind == FileKind::hdf5_array) return check_holds_only(file, target);
  if (const FileKind found = kind_of(file); found != target.kind) {
    refuse(found == FileKind::hdf5 ? "an HDF5 file of other data" : rules_of(found).name);
  }
  if (target.kind == FileKind::checkpoint) check_is_not_later(file, target);
}

}  // namespace

void check_target(const Target& target) {
  const bool exists = check_writable(target.path);
  if (target.kind != FileKind::any) {
    const Rules rules = rules_of(target.kind);
    check_name(target.path, rules);
    if (exists) check_contents(target, rules);
  }
  if (exists && !target.remedy_if_it_exists.empty()) {
    throw InputError(fmt::format("{} exists already; {}", target.path, target.remedy_if_it_exists));
  }
}

}  // namespace yoke
