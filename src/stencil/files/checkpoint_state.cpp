#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/files/checkpoint_state.hpp"
#include "stencil/files/checksum.hpp"

namespace yoke::detail {
namespace {

ArrayInfo info_of(std::int64_t bytes) { return {1, {1, 1, bytes}, element_type_of<std::uint8_t>()}; }

std::string checksum_of(const std::vector<std::byte>& bytes) {
  const Box<3> all = info_of(std::ssize(bytes)).whole();
  Checksum sum(all, 1);
  sum.add(all, bytes.data());
  return sum.text();
}

std::string_view kind_of(std::string_view name) { return name.substr(0, name.rfind(' ')); }

void check_same_values(const std::vector<StepValue>& values, const CheckpointHeader& header, const std::string& path) {
  for (const StepValue& value : values) {
    const auto saved = header.state.find(value.name);
    if (saved != header.state.end() && saved->second == Hdf5Attribute(value.description)) continue;
    throw InputError(fmt::format("{} is of another step: as {} it has {}, and this run has \"{}\"", path, value.name,
                                 saved == header.state.end() ? "nothing" : to_text(saved->second), value.description));
  }
  for (const auto& saved : header.state) {
    if (std::ranges::count(values, saved.first, &StepValue::name) > 0) continue;
    if (kind_of(saved.first) == "other step")
      throw InputError(fmt::format("{} was saved with more .other_steps; name the same ones to load it", path));
    // Values are matched by their order, so an extra one could shift the rest. That is harmless only if the step has
    // none of that kind.
    const auto same_kind = [&](const StepValue& value) { return kind_of(value.name) == kind_of(saved.first); };
    if (std::ranges::any_of(values, same_kind))
      throw InputError(fmt::format("{} is of another step: it has a {}, which this run lacks", path, saved.first));
  }
}

}  // namespace

void write_state(const std::vector<StepValue>& values, Hdf5Writer& file, CheckpointHeader& header) {
  for (const StepValue& value : values) {
    const ArrayInfo info = info_of(std::ssize(value.bytes));
    file.add_dataset("state/" + value.name, info).write(info.whole(), value.bytes.data());
    header.state[value.name] = value.description;
    header.state_checksums[value.name] = checksum_of(value.bytes);
  }
}

std::function<void()> read_state(const std::vector<StepValue>& values, const Hdf5Reader& file,
                                 const CheckpointHeader& header, const std::string& path) {
  if (header.version == 1) return [] {};
  check_same_values(values, header, path);
  std::vector<std::function<void()>> restores;
  for (const StepValue& value : values) {
    const auto damaged = [&] {
      return InputError(fmt::format("{} is damaged: its {} does not match its checksum", path, value.name));
    };
    const std::unique_ptr<ArrayReader> array = file.open("state/" + value.name);
    if (array->info() != info_of(array->shape()[2])) throw damaged();
    std::vector<std::byte> bytes(array->shape()[2]);
    array->read(array->info().whole(), array->type(), bytes.data());
    const auto checksum = header.state_checksums.find(value.name);
    if (checksum == header.state_checksums.end() || checksum->second != Hdf5Attribute(checksum_of(bytes)))
      throw damaged();
    restores.push_back(value.prepare_restore(bytes));
  }
  return [restores] {
    for (const auto& restore : restores) restore();
  };
}

}  // namespace yoke::detail
