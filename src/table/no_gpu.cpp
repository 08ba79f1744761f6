#include <yoke/core/error.hpp>

#include "table/gpu_kernels.hpp"

namespace yoke::detail::table {
namespace {

[[noreturn]] void refuse() { throw Unavailable("this build of yoke has no GPU kernels for tables"); }

}  // namespace

bool can_build_on(const Device&, const Storage&) { refuse(); }
void build_on_gpu(const Stream&, const Storage&, const InsertJob&, const BuildPlan&, void*, bool) { refuse(); }
void insert_on_gpu(const Stream&, const Storage&, const InsertJob&) { refuse(); }
void find_on_gpu(const Stream&, const Storage&, const FindJob&) { refuse(); }
void find_by_sections(const Stream&, const Storage&, const FindJob&, const FindPlan&, void*) { refuse(); }

}  // namespace yoke::detail::table
