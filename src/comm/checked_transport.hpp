#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <yoke/comm/detail/transport.hpp>

#include "comm/members.hpp"

namespace yoke::detail {

/// Wraps a transport between ranks, and sends a test pattern over each pair's link once before that link carries real
/// data. All ranks make the same calls, and get the same answers.
class CheckedTransport final : public Transport {
 public:
  CheckedTransport(std::shared_ptr<Members> members, std::shared_ptr<Transport> transport);

  /// Tests those of `pairs` that have not been tested, all in one exchange. Returns a line that names a pair that has
  /// failed, or "".
  std::string fault(std::span<const DevicePair> pairs);

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override;
  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override;
  std::vector<double> all_gather(std::span<const double> mine) override;
  /// A courier may send between any pair, so this tests them all.
  std::unique_ptr<Courier> make_courier() override;
  [[nodiscard]] std::string describe() const override;

 private:
  void require(std::span<const DevicePair> pairs);
  void test(const std::vector<DevicePair>& pairs);

  std::shared_ptr<Members> members_;
  std::shared_ptr<Transport> transport_;
  std::map<DevicePair, std::string> damage_;  ///< "" for a pair that has passed
};

}  // namespace yoke::detail
