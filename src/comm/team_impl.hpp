#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/detail/transport.hpp>
#include <yoke/comm/model.hpp>

#include "comm/members.hpp"

namespace yoke::detail {

/// How a team makes one of the transports that its models name. All ranks call each function.
struct TransportKind {
  std::string_view name;
  /// Why this rank cannot use it, or "". Changes nothing that a later choice would notice.
  std::function<std::string(Members&, const ModelFlags&)> obstacle;
  std::function<std::shared_ptr<Transport>(const std::shared_ptr<Members>&, const ModelFlags&)> make;
};

/// Stands in for a transport that this build lacks.
inline TransportKind absent_transport(std::string_view name, const char* reason) {
  return {name, [reason](Members&, const ModelFlags&) { return reason; }, nullptr};
}

/// Whether `auto` and the tuner skip this model, so that it runs only if it is named or its own flags are given. That
/// applies to NVSHMEM, which can end the process and never frees its heap, and to a graph that spans several GPUs,
/// which is untested.
bool is_opt_in(const Members& members, const Model& model, const ModelFlags& flags);

using Bandwidths = std::vector<std::vector<double>>;

class TeamImpl {
 public:
  struct MadeTransport {
    std::string_view name;
    ModelFlags flags;
    std::shared_ptr<Transport> transport;
  };

  std::shared_ptr<Members> members;
  std::vector<TransportKind> kinds;
  /// All ranks call it, at most once: discovering the wiring is slow, and most runs do not need it.
  std::function<Bandwidths(Members&)> model_bandwidths;

  Bandwidths bandwidths;
  std::vector<MadeTransport> transports;
  std::map<std::string_view, std::string> failures;  ///< by transport, why it did not start or connect
  std::set<std::string> reported_faults;
};

}  // namespace yoke::detail
