#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <yoke/io/array.hpp>

namespace yoke {

using Hdf5Attribute = std::variant<std::int64_t, double, std::string>;

/// Writes an HDF5 file from one process. Data and metadata carry checksums, which every HDF5 reader verifies. As with
/// OutputFile, the file appears on `commit` or not at all.
class Hdf5Writer {
 public:
  /// Throws InputError if `path` cannot be written.
  explicit Hdf5Writer(const std::string& path);
  Hdf5Writer(Hdf5Writer&&) noexcept;
  Hdf5Writer& operator=(Hdf5Writer&&) noexcept;
  ~Hdf5Writer();

  /// Claims the dataset's space at once. Slashes in `name` make groups. The result lasts until `commit`.
  ArrayWriter& add_dataset(const std::string& name, const ArrayInfo& info);
  /// `object` is the root, a group or a dataset.
  void add_attribute(const std::string& name, const Hdf5Attribute& value, const std::string& object = "/");
  void commit();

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

  /// The full names of all datasets, such as "/fields/u", sorted.
  [[nodiscard]] std::vector<std::string> datasets() const;
  /// The result may outlive this reader.
  [[nodiscard]] std::unique_ptr<ArrayReader> open(const std::string& dataset) const;
  /// The file's one dataset.
  [[nodiscard]] std::unique_ptr<ArrayReader> open() const;
  /// Nothing if `object` has no such attribute.
  [[nodiscard]] std::optional<Hdf5Attribute> attribute(const std::string& name, const std::string& object = "/") const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace yoke
