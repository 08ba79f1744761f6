#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>

namespace yoke::test {

/// A test on the devices that its parameter names. Under mpirun, its team is that of the ranks.
class OnDevices : public testing::TestWithParam<std::string> {
 public:
  static std::string name_of(const testing::TestParamInfo<std::string>& test) {
    const std::size_t slash = test.param.find('/');
    return (test.param.starts_with("gpu") ? "Gpu" : "Cpu") +
           (slash == std::string::npos ? "1" : test.param.substr(slash + 1));
  }

 protected:
  void SetUp() override {
    if (GetParam().starts_with("gpu") && backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
    team_ = all_devices(GetParam());
    std::string made = std::filesystem::temp_directory_path() / "yoke-test-XXXXXX";
    ASSERT_TRUE(!is_first_rank() || mkdtemp(made.data()) != nullptr);
    folder_ = team().processes().all_gather_text(made).front();
  }

  void TearDown() override {
    if (team_) on_first_rank([&] { std::filesystem::remove_all(folder_); });
  }

  [[nodiscard]] const Team& team() const { return *team_; }
  [[nodiscard]] bool is_first_rank() const { return team().processes().rank() == 0; }
  /// In an empty folder that all ranks share.
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }

  /// The other ranks wait meanwhile.
  void on_first_rank(const std::function<void()>& work) const {
    team().processes().enter("the test's own work");
    team().processes().agree([&] {
      if (is_first_rank()) work();
    });
  }

 private:
  std::optional<Team> team_;
  std::filesystem::path folder_;
};

/// The message of the exception of that type which `call` throws.
template <class Exception = InputError>
std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_REFUSED(statement, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refusal([&] { statement; }))

}  // namespace yoke::test
