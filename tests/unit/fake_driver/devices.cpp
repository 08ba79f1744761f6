// Devices and errors.

#include <utility>

#include "unit/fake_driver/fake.hpp"

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* GPU(GetErrorString)(Status error) {
  return error == GPU(ErrorIllegalAddress) ? "an illegal memory access was encountered" : "a fake failure";
}

Status GPU(GetLastError)() { return std::exchange(last_error(), GPU(Success)); }

Status GPU(PeekAtLastError)() { return last_error(); }

Status GPU(GetDeviceCount)(int* devices) {
  return runtime_call(__func__, Needs::nothing, [&] {
    if (state().setup.start != GPU(Success)) return state().setup.start;
    *devices = count();
    return count() > 0 ? GPU(Success) : GPU(ErrorNoDevice);
  });
}

Status GPU(DeviceCanAccessPeer)(int* can, int device, int owner) {
  return runtime_call(__func__, Needs::nothing, [&] {
    *can = device != owner && !state().setup.without_access.contains({device, owner}) ? 1 : 0;
    return is_device(device) && is_device(owner) ? GPU(Success) : GPU(ErrorInvalidDevice);
  });
}

Status GPU(DeviceEnablePeerAccess)(int owner, unsigned /*flags*/) {
  return runtime_call(__func__, Needs::context, [&] {
    const Pair pair{current(), owner};
    if (state().setup.without_access.contains(pair)) return GPU(ErrorInvalidDevice);
    if (state().setup.refusing_access.contains(pair)) return GPU(ErrorPeerAccessUnsupported);
    return state().enabled_access.insert(pair).second ? GPU(Success) : GPU(ErrorPeerAccessAlreadyEnabled);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
