#include <utility>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "unit/fake_driver/nvtx.hpp"

namespace yoke::test {
namespace {

thread_local std::vector<std::string> calls;

int push(const char* name) {
  calls.emplace_back(name);
  return 0;
}

int pop() { return push(""); }

int attach(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

}  // namespace

std::vector<std::string> take_nvtx_calls() { return std::exchange(calls, {}); }

}  // namespace yoke::test

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for a linked profiler under this name
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = yoke::test::attach;
}
