#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/core/error.hpp>

#include "comm/members.hpp"
#include "transports/vmm/descriptor_post.hpp"
#include "transports/vmm/driver.hpp"

namespace yoke::detail {

/// The error for a rank that has no peer access to another, or cannot see its GPU.
Unavailable unreachable(int rank, int owner, const DeviceError& cause);

/// Hands the driver's objects to other ranks: by fabric handles where every rank may use them, else by file
/// descriptors. All ranks make each call.
class Sharing {
 public:
  /// Why neither way works for this team, or "".
  static std::string obstacle(const Members& members);
  explicit Sharing(std::shared_ptr<Members> members);

  [[nodiscard]] CUmemAllocationHandleType type() const {
    return post_ ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_FABRIC;
  }

  /// Gives `mine` to the ranks `to`, and returns the object of each rank `from`.
  [[nodiscard]] std::map<int, VmmHandle> share(const VmmHandle& mine, const std::vector<int>& to,
                                               const std::vector<int>& from) const;

 private:
  std::shared_ptr<Members> members_;
  std::optional<DescriptorPost> post_;
};

}  // namespace yoke::detail
