#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include <yoke/collective/collectives.hpp>

namespace yoke::detail {

/// What an operation does with one device's arrays.
struct ArrayUse {
  std::size_t send_bytes = 0;
  std::size_t receive_bytes = 0;
  bool may_coincide = false;
};

/// Throws InputError, on every rank, unless the endpoints suit the team and each device's use of them, and `settings`
/// are the same on all ranks. All call it.
void check_arguments(const Team& team, std::string_view operation, const Endpoints<std::byte>& endpoints,
                     std::span<const std::size_t> settings, const std::function<ArrayUse(int device)>& use);

}  // namespace yoke::detail
