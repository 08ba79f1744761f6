#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <yoke/comm/team.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "comm/checked_transport.hpp"
#include "comm/team_impl.hpp"

namespace yoke {
namespace {

using detail::Members;

const ModelFlag* refused_flag(const Model& model, const ModelFlags& flags) {
  for (const ModelFlag& flag : model_flags()) {
    if (flags.*flag.member && !(model.accepts.*flag.member)) return &flag;
  }
  return nullptr;
}

std::string models_accepting(const ModelFlag& flag) {
  std::string names;
  for (const Model& model : models()) {
    if (model.accepts.*flag.member) names += fmt::format("{}{}", names.empty() ? "" : ", ", model.name);
  }
  return names;
}

/// Why the model does not suit this team or these flags, or "". Needs no communication between ranks.
std::string shape_obstacle(const Members& members, const Model& model, const ModelFlags& flags) {
  if (const ModelFlag* flag = refused_flag(model, flags)) {
    return fmt::format("it does not take -{}, which is for {}", flag->name, models_accepting(*flag));
  }
  if (model.one_device && members.size() > 1) {
    return fmt::format("it runs on one device, and this team has {}", members.size());
  }
  if (model.driver != Driver::process_per_device && members.group->size() > 1) {
    return fmt::format("it runs in one process, and this team has {}; start it without mpirun", members.group->size());
  }
  if (model.driver == Driver::process_per_device && members.local.size() > 1) {
    return fmt::format("it needs a process for each device; start it with mpirun -n {}", members.size());
  }
  if (model.graphs && !members.local.front().info().captures_graphs)
    return "it needs CUDA or HIP GPUs, for their graphs";
  return "";
}

const detail::TransportKind& transport_kind(const detail::TeamImpl& team, const Model& model) {
  const auto kind = std::ranges::find(team.kinds, model.transport, &detail::TransportKind::name);
  if (kind == team.kinds.end()) throw InputError(fmt::format("there is no transport \"{}\"", model.transport));
  return *kind;
}

[[noreturn]] void refuse(const Model& model, const std::string& obstacle) {
  throw Unavailable(fmt::format("model {} cannot run: {}", model.name, obstacle));
}

/// `in_use`, or if that is empty, each device and the next.
std::vector<DevicePair> pairs_to_check(const Members& members, std::span<const DevicePair> in_use) {
  std::vector<DevicePair> pairs(in_use.begin(), in_use.end());
  for (int device = 0; in_use.empty() && device < members.size(); ++device) {
    const int next = (device + 1) % members.size();
    pairs.insert(pairs.end(), {{device, next}, {next, device}});
  }
  return pairs;
}

bool peer_stores_work(Members& members, std::span<const DevicePair> in_use) {
  if (in_use.empty() && !members.links.all_usable(Mechanism::store)) return false;
  return std::ranges::all_of(pairs_to_check(members, in_use),
                             [&](DevicePair pair) { return members.links.fault(pair, Mechanism::store).empty(); });
}

/// The models for `auto` to try, best first. Flags may rule out the preferred ones, so all the others follow them.
std::vector<const Model*> candidates(Members& members, const ModelFlags& flags, std::span<const DevicePair> in_use) {
  std::vector<const Model*> order;
  if (members.group->size() > 1) {
    order = {&find_model("nccl"), &find_model("mpi")};
  } else if (members.size() > 1 && flags == ModelFlags{}) {
    const bool stores = peer_stores_work(members, in_use);
    order = {&find_model(stores ? "multi_threaded_p2p_opt" : "multi_threaded_copy_overlap")};
  }
  for (const Model& model : models()) order.push_back(&model);
  std::erase_if(order, [&](const Model* model) {
    return refused_flag(*model, flags) != nullptr || detail::is_opt_in(members, *model, flags);
  });
  return order;
}

/// Starts the model's transport between ranks, and tests `pairs` with it. Returns what failed, or "".
std::string fault_between_ranks(const Team& team, const Model& model, const ModelFlags& flags,
                                std::span<const DevicePair> pairs) {
  if (team.processes().size() == 1 || pairs.empty()) return "";
  try {
    return static_cast<detail::CheckedTransport&>(*team.transport(model, flags)).fault(pairs);
  } catch (const Unavailable& failure) {
    if (flags == ModelFlags{}) team.impl().failures[model.transport] = failure.what();
    return failure.what();
  }
}

}  // namespace

bool detail::is_opt_in(const Members& members, const Model& model, const ModelFlags& flags) {
  if (model.transport == "nvshmem") return flags == ModelFlags{};
  return model.graphs && model.driver != Driver::process_per_device && members.sharing(0) < members.size();
}

Team::Team(std::shared_ptr<detail::TeamImpl> impl) : impl_(std::move(impl)) {}

int Team::size() const { return impl().members->size(); }
std::span<const Device> Team::local_devices() const { return impl().members->local; }
int Team::first_local() const { return impl().members->first_local(); }
ProcessGroup& Team::processes() const { return *impl().members->group; }

int Team::rank_of(int device) const {
  if (device < 0 || device >= size()) {
    throw InputError(fmt::format("there is no device {} in a team of {}", device, size()));
  }
  return processes().size() == 1 ? 0 : device;
}

std::string Team::obstacle(const Model& model, const ModelFlags& flags) const {
  std::string reason = shape_obstacle(*impl().members, model, flags);
  if (!reason.empty()) return reason;
  if (impl().failures.contains(model.transport)) return impl().failures.at(model.transport);
  processes().collectively("checking a model", [&] {
    reason = detail::first_complaint(processes(), transport_kind(impl(), model).obstacle(*impl().members, flags));
  });
  return reason;
}

const Model& Team::choose_model(std::string_view name, const ModelFlags& flags,
                                std::span<const DevicePair> in_use) const {
  const std::vector<const Model*> order =
      name == "auto" ? candidates(*impl().members, flags, in_use) : std::vector{&find_model(name)};
  if (order.empty()) throw Unavailable("no model takes all of these flags together; 'yoke devices' lists each one's");
  const auto pairs =
      name == "auto" ? pairs_to_check(*impl().members, in_use) : std::vector(in_use.begin(), in_use.end());
  std::string first_fault;
  for (const Model* model : order) {
    std::string fault = obstacle(*model, flags);
    // With GPUs in several processes, users expect the first choice, so tell them if it cannot run.
    const bool is_expected = name == "auto" && model == order.front() && processes().size() > 1 &&
                             impl().members->libraries() != GpuLibraries::none;
    if (!fault.empty() && !is_expected) continue;
    if (fault.empty()) fault = fault_between_ranks(*this, *model, flags, pairs);
    if (fault.empty()) {
      const bool is_news = !first_fault.empty() && impl().reported_faults.insert(first_fault).second;
      if (is_news && processes().rank() == 0) notice(fmt::format("{}; using model {}", first_fault, model->name));
      return *model;
    }
    if (name != "auto") refuse(*model, fault);
    if (first_fault.empty()) first_fault = fmt::format("model {} cannot run: {}", model->name, fault);
  }
  if (!first_fault.empty()) throw Unavailable(first_fault + "; nor can any other");
  refuse(*order.front(), obstacle(*order.front(), flags));
}

const std::vector<std::vector<double>>& Team::link_bandwidths() const {
  if (impl().bandwidths.empty()) {
    processes().collectively("finding the links",
                             [&] { impl().bandwidths = impl().model_bandwidths(*impl().members); });
  }
  return impl().bandwidths;
}

std::shared_ptr<detail::Transport> Team::transport(const Model& model, const ModelFlags& flags) const {
  if (const std::string reason = shape_obstacle(*impl().members, model, flags); !reason.empty()) refuse(model, reason);
  ModelFlags relevant = flags;
  relevant.use_hp_streams = relevant.norm_overlap = false;  // they change the schedule only
  for (const auto& made : impl().transports) {
    if (made.name == model.transport && made.flags == relevant) return made.transport;
  }
  if (const std::string reason = obstacle(model, flags); !reason.empty()) refuse(model, reason);
  const detail::TransportKind& kind = transport_kind(impl(), model);
  processes().collectively("starting a transport", [&] {
    std::shared_ptr<detail::Transport> made = kind.make(impl().members, relevant);
    if (processes().size() > 1) made = std::make_shared<detail::CheckedTransport>(impl().members, made);
    impl().transports.push_back({kind.name, relevant, made});
  });
  return impl().transports.back().transport;
}

}  // namespace yoke
