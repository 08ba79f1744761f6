// Stands in for libnccl.so.2, on the fake CUDA's memory. STAND_IN_NCCL chooses how it fails:
//
// - `init`: on rank 1, which leaves the others inside ncclCommInitRank for ever.
// - `isolated`: as under --gpus-per-task=1, rank 1's first exchange fails. The others wait in theirs until aborted.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include <mpi.h>
#include <nccl.h>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
struct ncclComm {
  int rank = 0;
  std::atomic<bool> is_aborted = false;
};

namespace {

constexpr int tag = 77;
ncclComm only;
std::vector<MPI_Request> requests;

bool fails_as(std::string_view way) {
  const char* const chosen = std::getenv("STAND_IN_NCCL");
  return chosen != nullptr && way == chosen;
}

ncclResult_t fail_or_wait() {
  if (only.rank == 1) return ncclUnhandledCudaError;
  while (!only.is_aborted) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return ncclInternalError;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t) { return "unhandled cuda error"; }
const char* ncclGetLastError(ncclComm_t) { return "Cuda failure 101 'invalid device ordinal'"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId*) { return ncclSuccess; }

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int, ncclUniqueId, int rank) {
  only.rank = rank;
  *comm = &only;
  return fails_as("init") ? fail_or_wait() : ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return comm->is_aborted ? ncclInvalidUsage : ncclSuccess; }

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->is_aborted = true;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* error) { return *error = ncclSuccess; }
ncclResult_t ncclMemAlloc(void**, std::size_t) { return ncclInvalidUsage; }
ncclResult_t ncclMemFree(void*) { return ncclInvalidUsage; }
ncclResult_t ncclCommRegister(ncclComm_t, void*, std::size_t, void**) { return ncclInvalidUsage; }
ncclResult_t ncclCommDeregister(ncclComm_t, void*) { return ncclInvalidUsage; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }

ncclResult_t ncclSend(const void* data, std::size_t bytes, ncclDataType_t, int to, ncclComm_t, cudaStream_t) {
  if (!fails_as("isolated"))
    MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, to, tag, MPI_COMM_WORLD, &requests.emplace_back());
  return ncclSuccess;
}

ncclResult_t ncclRecv(void* data, std::size_t bytes, ncclDataType_t, int from, ncclComm_t, cudaStream_t) {
  if (!fails_as("isolated"))
    MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, from, tag, MPI_COMM_WORLD, &requests.emplace_back());
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (fails_as("isolated")) return fail_or_wait();
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  requests.clear();
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
