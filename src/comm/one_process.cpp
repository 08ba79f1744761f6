#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "comm/one_process.hpp"

namespace yoke::detail {
namespace {

class OneProcess final : public ProcessGroup {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void enter(std::string_view /*call*/) override {}
  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    std::ranges::copy(mine, all.begin());
  }
  void broadcast(std::span<std::byte> /*data*/, int /*root*/) override {}
  void send(std::span<const std::byte> /*data*/, int to) override { no_such_rank(to); }
  void receive(std::span<std::byte> /*data*/, int from) override { no_such_rank(from); }
  [[noreturn]] void abort(std::string_view reason) override { end_process(reason); }
  void await_exit() override {}

 private:
  [[noreturn]] static void no_such_rank(int rank) {
    throw InputError(fmt::format("cannot pass a message to or from rank {}: this team has one process", rank));
  }
};

}  // namespace

std::shared_ptr<ProcessGroup> one_process() { return std::make_shared<OneProcess>(); }

void end_process(std::string_view reason) {
  fmt::print(stderr, "yoke: {}\n", reason);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace yoke::detail
