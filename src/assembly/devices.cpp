#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "backends/cpu/cpu.hpp"
#include "backends/gpu/open.hpp"
#include "backends/sycl/sycl.hpp"

namespace yoke {
namespace {

using detail::Backend;

constexpr std::size_t most_partitions = 1024;

/// Opens a back end once, so that equal choices give equal devices. It is never closed, because at exit its driver may
/// already have been unloaded.
template <std::shared_ptr<Backend> (*Open)()>
Backend& opened() {
  static const auto* const backend = new std::shared_ptr<Backend>(Open());
  return **backend;
}

struct Entry {
  std::string_view name;
  Backend& (*open)();
};

Backend& no_cuda() {
  throw Unavailable(
      "this build has no cuda back end; for NVIDIA's GPUs, run `make` or pip again, with CUDA 12.8 or later");
}

Backend& no_hip() {
  throw Unavailable("this build has no hip back end; install ROCm, and build yoke again with -DYOKE_WITH_HIP=ON");
}

/// Best first, so that the first is the one of `cuda` and `hip` that was built, if either was.
std::array<Entry, 4> entries() {
  const Entry sycl{"sycl", opened<sycl_backend::open>};
  const Entry host{"cpu", opened<cpu::open>};
  if (gpu::built_backend() == "hip") return {{{"hip", opened<gpu::open>}, sycl, host, {"cuda", no_cuda}}};
  return {{{"cuda", gpu::built_backend().empty() ? no_cuda : opened<gpu::open>}, sycl, host, {"hip", no_hip}}};
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Removes the first `separator` and all after it from `text`, and returns what came after it.
std::optional<std::string_view> cut_at(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

std::size_t parse_number(std::string_view text, std::string_view what) {
  text = trimmed(text);
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) throw InputError(fmt::format("\"{}\" is not {}", text, what));
  return value;
}

std::vector<std::size_t> parse_ordinals(std::optional<std::string_view> list) {
  std::vector<std::size_t> ordinals;
  while (list) {
    std::string_view first = *list;
    list = cut_at(first, ',');
    const std::size_t ordinal = parse_number(first, "a device's number");
    if (std::ranges::count(ordinals, ordinal) > 0) throw InputError(fmt::format("device {} is listed twice", ordinal));
    ordinals.push_back(ordinal);
  }
  return ordinals;
}

/// Repeated calls return the same partitions, for as long as anyone holds one of them.
std::vector<Device> partitions_of(const Device& whole, std::size_t count) {
  static std::mutex mutex;
  static std::map<std::pair<detail::DeviceImpl*, std::size_t>, std::weak_ptr<Backend>> splits;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Backend>& known = splits[{&whole.impl(), count}];
  std::shared_ptr<Backend> parts = known.lock();
  if (!parts) known = parts = whole.impl().backend().split(whole.impl(), static_cast<int>(count));
  return parts->devices();
}

std::vector<Device> choose_hardware(std::string_view text) {
  const auto split = cut_at(text, '/');
  const auto list = cut_at(text, ':');
  const std::array all = entries();
  const auto* entry = trimmed(text) == "gpu" ? all.begin() : std::ranges::find(all, trimmed(text), &Entry::name);
  if (entry == all.end())
    throw InputError("use auto, cuda, cuda:0,2, cuda:0/4, hip, gpu, sycl, cpu, cpu/4 or sim:FILE");
  const std::vector<std::size_t> ordinals = parse_ordinals(list);
  const std::size_t parts = split ? parse_number(*split, "a number of parts") : 1;
  if (parts < 1 || parts > most_partitions) {
    throw InputError(fmt::format("a device splits into 1 to {} parts, not {}", most_partitions, parts));
  }

  const Backend& backend = entry->open();
  std::vector<Device> chosen = list ? std::vector<Device>{} : backend.default_devices();
  for (const std::size_t ordinal : ordinals) {
    if (ordinal >= backend.size()) {
      throw Unavailable(
          fmt::format("there is no device {}; the last is {}:{}", ordinal, entry->name, backend.size() - 1));
    }
    chosen.push_back(backend.at(ordinal).handle());
  }
  if (parts == 1) return chosen;
  if (chosen.size() > 1) throw InputError(fmt::format("name one device to split, as in {}:0/{}", entry->name, parts));
  return partitions_of(chosen.front(), parts);
}

std::vector<Device> choose_best() {
  const std::vector<BackendStatus> all = backends();
  const auto best = std::ranges::find_if(all, [](const BackendStatus& backend) {
    return !backend.devices.empty() && !backend.devices.front().impl().backend().stands_in_for_cpu();
  });
  if (best->name == "cpu") {
    static std::once_flag said;
    std::call_once(said, [&] {
      notice("using the CPU, because " + (all[1].devices.empty() ? all[0].reason : "SYCL finds no GPU"));
    });
  }
  return best->devices.front().impl().backend().default_devices();
}

}  // namespace

std::vector<Device> devices(std::string_view choice) {
  const std::string_view text = trimmed(choice);
  if (text == "auto") return choose_best();
  if (text == "sim" || text == "sim:") throw InputError("devices \"sim\": name a topology file, as in sim:FILE");
  if (text.starts_with("sim:")) return Simulation(read_machine(std::string(text.substr(4)))).devices();
  try {
    return choose_hardware(text);
  } catch (const Unavailable& error) {
    throw Unavailable(fmt::format("devices \"{}\": {}", text, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("devices \"{}\": {}", text, error.what()));
  }
}

std::vector<BackendStatus> backends() {
  std::vector<BackendStatus> all;
  for (const Entry& entry : entries()) {
    BackendStatus& status = all.emplace_back(BackendStatus{.name = std::string(entry.name)});
    try {
      status.devices = entry.open().devices();
    } catch (const Error& error) {
      status.reason = error.what();
    }
  }
  return all;
}

}  // namespace yoke
