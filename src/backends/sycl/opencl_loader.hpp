#pragma once

namespace yoke::sycl_backend {

/// Loads the OpenCL ICD loader that is installed beside SYCL's runtime, and returns whether there is one.
///
/// A process keeps the first ICD loader that it loads, and the drivers that came with the runtime may be known only to
/// this one. hwloc's plug-ins load the system's, for instance in MPI_Init, and SYCL would then miss those devices.
bool load_bundled_opencl() noexcept;

}  // namespace yoke::sycl_backend
