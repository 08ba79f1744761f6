#pragma once

namespace yoke::sycl_backend {

/// Loads the OpenCL loader that is beside SYCL's runtime, and returns whether there is one.
///
/// A process uses the first loader that it meets, and only this one may know the drivers that came with the runtime.
/// hwloc's plug-ins bring in the system's, for instance in MPI_Init, and SYCL would then miss those devices.
bool load_bundled_opencl() noexcept;

}  // namespace yoke::sycl_backend
