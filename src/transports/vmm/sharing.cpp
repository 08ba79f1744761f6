#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "transports/vmm/sharing.hpp"

namespace yoke::detail {
namespace {

void export_handle(const Device& device, const VmmHandle& handle, CUmemAllocationHandleType type, void* shareable) {
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  driver.check(driver.export_handle(shareable, *handle, type, 0), device, "cuMemExportToShareableHandle");
}

VmmHandle import_handle(const Device& device, CUmemAllocationHandleType type, void* shareable) {
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  CUmemGenericAllocationHandle handle = 0;
  driver.check(driver.import_handle(&handle, shareable, type), device, "cuMemImportFromShareableHandle");
  return adopt_handle(device, handle);
}

/// A device may advertise a type of handle that the driver then refuses, so the only test is to use one.
std::string refusal_of(const Members& members, CUmemAllocationHandleType type) {
  const Device& device = members.local.front();
  std::string refusal;
  try {
    const VmmHandle memory = create_memory(device, mappable_bytes(device, 1, type), type);
    CUmemFabricHandle fabric{};
    if (type == CU_MEM_HANDLE_TYPE_FABRIC) {
      export_handle(device, memory, type, &fabric);
      import_handle(device, type, &fabric);
    }
  } catch (const Error& error) {
    refusal = error.what();
  }
  return first_complaint(*members.group, refusal);
}

}  // namespace

Unavailable unreachable(int rank, int owner, const DeviceError& cause) {
  return Unavailable(fmt::format("rank {} cannot map the memory of rank {} ({})", rank, owner, cause.what()));
}

std::string Sharing::obstacle(const Members& members) {
  const std::string fabric = refusal_of(members, CU_MEM_HANDLE_TYPE_FABRIC);
  if (fabric.empty()) return "";
  if (members.on_one_host()) return refusal_of(members, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  return fmt::format(
      "ranks on several hosts need fabric handles, which were refused ({}); check that the IMEX daemon, nvidia-imex, "
      "runs on every host and that this user has an IMEX channel",
      fabric);
}

Sharing::Sharing(std::shared_ptr<Members> members) : members_(std::move(members)) {
  if (!refusal_of(*members_, CU_MEM_HANDLE_TYPE_FABRIC).empty()) post_.emplace(*members_->group);
}

std::map<int, VmmHandle> Sharing::share(const VmmHandle& mine, const std::vector<int>& to,
                                        const std::vector<int>& from) const {
  ProcessGroup& group = *members_->group;
  CUmemFabricHandle fabric{};
  Descriptor descriptor;
  group.agree([&] {
    if (to.empty()) return;
    int number = -1;
    export_handle(members_->local.front(), mine, type(), post_ ? static_cast<void*>(&number) : &fabric);
    descriptor = Descriptor(number);
  });

  std::vector<CUmemFabricHandle> fabrics;
  std::map<int, Descriptor> descriptors;
  if (post_) {
    descriptors = post_->pass(descriptor, to, from);
  } else {
    fabrics = group.all_gather_values<CUmemFabricHandle>({&fabric, 1});
  }
  std::map<int, VmmHandle> theirs;
  group.agree([&] {
    // The driver takes a descriptor's number in the place of a pointer.
    const auto as_pointer = [](std::intptr_t number) { return reinterpret_cast<void*>(number); };
    for (const int rank : from) {
      try {
        theirs[rank] = import_handle(members_->local.front(), type(),
                                     post_ ? as_pointer(descriptors[rank].number()) : &fabrics[rank]);
      } catch (const DeviceError& error) {
        throw unreachable(group.rank(), rank, error);
      }
    }
  });
  return theirs;
}

}  // namespace yoke::detail
