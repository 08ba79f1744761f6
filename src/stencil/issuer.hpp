#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <yoke/comm/model.hpp>
#include <yoke/runtime/detail/launch.hpp>

namespace yoke::detail {

/// What every local device is to be given, in order.
struct Script {
  struct Line {
    std::function<void(int local)> issue;
    bool barrier = false;  ///< no device goes on to the next line before all have issued this one
  };

  std::vector<Line> lines;
  /// Equal for scripts that issue the same work, so that a graph of one can stand for the other.
  std::vector<std::int64_t> key;

  void add(std::function<void(int local)> issue) { lines.push_back({std::move(issue)}); }
  void add_with_barrier(std::function<void(int local)> issue) { lines.push_back({std::move(issue), true}); }
};

/// Gives scripts to the devices in the way of a model: from the calling thread, from a thread for each, or as graphs.
class Issuer {
 public:
  virtual ~Issuer() = default;
  /// Returns when all the work has been issued. It is done when all the streams are.
  virtual void issue(const Script& script) = 0;
};

std::unique_ptr<Issuer> make_issuer(const Model& model, const std::vector<Stream>& streams);

}  // namespace yoke::detail
