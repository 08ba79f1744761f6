#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "io/file_format.hpp"
#include "io/hdf5_library.hpp"
#include "io/npy_format.hpp"

namespace yoke::detail {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  FileFormat format;
};

constexpr FileFormat classic_netcdf{"a classic NetCDF file", "convert it with `nccopy -k nc4 IN OUT`"};
constexpr FileFormat tiff{"a TIFF picture"};

constexpr std::array signatures{
    Signature{npy_magic, npy_format},
    Signature{"\x89PNG", png_format},
    Signature{"CDF\x01", classic_netcdf},
    Signature{"CDF\x02", classic_netcdf},
    Signature{"CDF\x05", classic_netcdf},
    Signature{"\x0e\x03\x13\x01", {"an HDF4 file", "convert it with h4toh5"}},
    Signature{"MATLAB 5",
              {"a MATLAB file older than version 7.3", "save it with -v7.3, which stores the axes in reverse"}},
    Signature{"GRIB", {"a GRIB file", "convert it with `cdo -f nc4 copy IN OUT`"}},
    Signature{"PK\x03\x04", {"a .npz or zip archive", "save one array with numpy.save"}},
    Signature{"\x80", {"a Python pickle"}},
    Signature{"\x1f\x8b", {"compressed with gzip", "unpack it with gunzip"}},
    Signature{"BZh", {"compressed with bzip2", "unpack it with bunzip2"}},
    Signature{"\xfd\x37zXZ", {"compressed with xz", "unpack it with unxz"}},
    Signature{"\x28\xb5\x2f\xfd", {"compressed with zstd", "unpack it with unzstd"}},
    Signature{"\xff\xd8\xff", {"a JPEG picture"}},
    Signature{"II*\0"sv, tiff},
    Signature{"MM\0*"sv, tiff},
    Signature{"%PDF", {"a PDF document"}},
    Signature{"\177ELF", {"a program"}},
    Signature{"#!", {"a script"}},
};

std::string piece_at(const File& file, std::int64_t offset) {
  std::string piece(std::min<std::int64_t>(file.size() - offset, 512), ' ');
  file.read_at(offset, std::as_writable_bytes(std::span(piece)));
  return piece;
}

/// Identifies a text format by what follows any byte-order mark and white space, which its readers skip too.
std::optional<FileFormat> text_format_of(const File& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::int64_t offset = piece_at(file, 0).starts_with(byte_order_mark) ? std::ssize(byte_order_mark) : 0;
  std::string start = piece_at(file, offset);
  while (const std::size_t blanks = std::min(start.find_first_not_of(" \t\r\n"), start.size())) {
    offset += static_cast<std::int64_t>(blanks);
    start = piece_at(file, offset);
  }
  if (start.starts_with('{')) return json_format;
  if (start.starts_with('>')) return FileFormat{"a FASTA file"};
  if (start.starts_with('@')) return FileFormat{"a FASTQ file"};
  if (start.starts_with('<') && start.find("<svg") != std::string::npos) return svg_format;
  if (start.starts_with('<') && start.find("<Xdmf") != std::string::npos) return xdmf_format;
  return std::nullopt;
}

}  // namespace

std::optional<FileFormat> format_of(const File& file) {
  const std::string start = piece_at(file, 0);
  // An HDF5 file may begin with a user block of arbitrary bytes, so test for HDF5 before the signatures. A .npy file is
  // excepted, because its cells could look like HDF5's signature.
  if (!start.starts_with(npy_magic) && hdf5::is_hdf5(file.name())) return hdf5_format;
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.start)) return signature.format;
  }
  return text_format_of(file);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string ending_of(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  return lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

}  // namespace yoke::detail
