#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/memory.hpp>

#include "table/arguments.hpp"

namespace yoke::detail::table {
namespace {

void check_devices(const UntypedArrays& arrays, std::size_t devices, std::string_view what) {
  if (!arrays.per_device || arrays.parts.size() == devices) return;
  throw InputError(fmt::format("a table on {} local devices was given {} arrays of {}; give one, or one for each",
                               devices, arrays.parts.size(), what));
}

void check_part(const UntypedArrays::Part& part, std::size_t needed, Use use, std::string_view what) {
  if (use == Use::input ? part.count != needed : part.count < needed) {
    throw InputError(fmt::format("a table needs {} {}, but their array has {}", needed, what, part.count));
  }
  if (needed > 0 && part.data == nullptr)
    throw InputError(fmt::format("a table's array of {} is a null pointer", what));
}

}  // namespace

std::vector<std::size_t> shares_of(const UntypedArrays& keys, std::span<const Device> devices) {
  check_devices(keys, devices.size(), "keys");
  std::vector<std::size_t> shares(devices.size());
  if (keys.per_device) {
    std::ranges::transform(keys.parts, shares.begin(), &UntypedArrays::Part::count);
    return shares;
  }
  if (keys.parts.empty() || keys.parts[0].count == 0) return shares;
  const auto [data, count] = keys.parts[0];
  const PointerInfo where = pointer_info(data);
  const auto holder = std::ranges::find_if(devices, [&](const Device& device) { return where.device == device; });
  if (where.kind == MemoryKind::device && holder != devices.end() && holder->info().partitions == 1) {
    shares[holder - devices.begin()] = count;
    return shares;
  }
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = (count + i) / shares.size();
  return shares;
}

std::vector<Column> parts_of(const UntypedArrays& arrays, const Column& like, std::span<const std::size_t> shares,
                             Use use, std::string_view what) {
  check_devices(arrays, shares.size(), what);
  if (arrays.parts.empty() && use == Use::optional_output) return {shares.size(), {.high = like.high}};
  std::vector<Column> columns;
  if (arrays.per_device) {
    for (std::size_t i = 0; i < shares.size(); ++i) {
      check_part(arrays.parts[i], shares[i], use, what);
      columns.push_back(like.over(arrays.parts[i].data));
    }
    return columns;
  }
  const UntypedArrays::Part whole = arrays.parts.empty() ? UntypedArrays::Part{} : arrays.parts[0];
  check_part(whole, std::reduce(shares.begin(), shares.end()), use, what);
  for (std::size_t first = 0; const std::size_t share : shares) {
    columns.push_back(like.over(whole.data).from(first));
    first += share;
  }
  return columns;
}

}  // namespace yoke::detail::table
