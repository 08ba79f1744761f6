#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <yoke/io/array.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

using Hdf5Attribute = std::variant<std::int64_t, double, std::string>;

/// Writes an HDF5 file from one process. Data and metadata carry checksums, which every HDF5 reader verifies. As with
/// OutputFile, the file appears on `commit` or not at all.
class Hdf5Writer {
 public:
  /// Throws InputError if `path` cannot be written. Any HDF5 file that is there will be replaced.
  explicit Hdf5Writer(const std::string& path) : Hdf5Writer(Target{path, FileKind::hdf5}) {}
  explicit Hdf5Writer(const Target& target);
  Hdf5Writer(Hdf5Writer&&) noexcept;
  Hdf5Writer& operator=(Hdf5Writer&&) noexcept;
  ~Hdf5Writer();

  /// Allocates the dataset's disk space at once. Slashes in `name` make groups. The returned writer is valid until
  /// `commit`.
  ArrayWriter& add_dataset(const std::string& name, const ArrayInfo& info);
  /// `object` is the root, a group or a dataset.
  void add_attribute(const std::string& name, const Hdf5Attribute& value, const std::string& object = "/");
  /// Finishes writing, and returns the temporary file for the caller to commit.
  OutputFile& finish();
  void commit() { finish().commit(); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Every member throws InputError, naming the file, if it is missing, damaged or not HDF5.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const std::string& path);
  Hdf5Reader(Hdf5Reader&&) noexcept;
  Hdf5Reader& operator=(Hdf5Reader&&) noexcept;
  ~Hdf5Reader();

  /// The full names of all groups, datasets and links, sorted.
  [[nodiscard]] std::vector<std::string> links() const;
  /// The full names of all datasets, such as "/fields/u", sorted.
  [[nodiscard]] std::vector<std::string> datasets() const;
  /// The result may outlive this reader.
  [[nodiscard]] std::unique_ptr<ArrayReader> open(const std::string& dataset, LastAxis last_axis = LastAxis::x) const;
  /// The file's one dataset.
  [[nodiscard]] std::unique_ptr<ArrayReader> open(LastAxis last_axis = LastAxis::x) const;
  /// The names of the attributes of `object`, sorted.
  [[nodiscard]] std::vector<std::string> attributes(const std::string& object = "/") const;
  /// Nothing if `object` has no such attribute.
  [[nodiscard]] std::optional<Hdf5Attribute> attribute(const std::string& name, const std::string& object = "/") const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace yoke
