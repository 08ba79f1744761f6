#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <yoke/core/error.hpp>

#include "conformance/support.hpp"

namespace yoke::test {

struct Subject {
  std::string name;
  std::function<std::vector<Device>()> open;
};

inline void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

/// What every back end must do. `a()` and `b()` are the same device where the subject has only one.
class Conformance : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override {
    try {
      devices_ = GetParam().open();
    } catch (const Unavailable& cause) {
      GTEST_SKIP() << cause.what();
    }
  }
  void TearDown() override {
    devices_.clear();
    EXPECT_EQ(notices_.text(), "") << "something failed while it was cleaned up";
  }

  [[nodiscard]] const std::vector<Device>& all() const { return devices_; }
  [[nodiscard]] const Device& a() const { return devices_.front(); }
  [[nodiscard]] const Device& b() const { return devices_.back(); }

  /// Memory of `b()` that `a()` can reach, or else of `a()` itself.
  [[nodiscard]] MemoryPool reachable_pool() const {
    const MemoryPool pool(a().has_peer_access_to(b()) ? b() : a());
    pool.enable_access(a());
    return pool;
  }

 private:
  Notices notices_;
  std::vector<Device> devices_;
};

}  // namespace yoke::test
