#include <yoke/core/error.hpp>

#include "table/gpu_kernels.hpp"

namespace yoke::detail::table {
namespace {

[[noreturn]] void refuse() { throw Unavailable("this build of yoke has no GPU kernels for tables"); }

}  // namespace

void build_on_gpu(const Stream&, const Storage&, const InsertJob&, const BuildPlan&, void*, bool) { refuse(); }
void insert_on_gpu(const Stream&, const Storage&, const InsertJob&) { refuse(); }
void find_on_gpu(const Stream&, const Storage&, const FindJob&) { refuse(); }

}  // namespace yoke::detail::table
