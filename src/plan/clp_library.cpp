#include <optional>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "plan/clp_library.hpp"

namespace yoke::detail {
namespace {

std::optional<ClpLibrary> load() try {
  const SharedLibrary library("Clp", {YOKE_CLP_LIBRARY, "libClp.so.1"});
  ClpLibrary clp{};
  library.bind(clp.new_model, "Clp_newModel");
  library.bind(clp.delete_model, "Clp_deleteModel");
  library.bind(clp.set_log_level, "Clp_setLogLevel");
  library.bind(clp.set_primal_tolerance, "Clp_setPrimalTolerance");
  library.bind(clp.set_dual_tolerance, "Clp_setDualTolerance");
  library.bind(clp.load_problem, "Clp_loadProblem");
  library.bind(clp.add_columns, "Clp_addColumns");
  library.bind(clp.change_row_limits, "Clp_chgRowUpper");
  library.bind(clp.change_column_limits, "Clp_chgColumnUpper");
  library.bind(clp.change_objective, "Clp_chgObjCoefficients");
  library.bind(clp.limit_iterations, "Clp_setMaximumIterations");
  library.bind(clp.iterations, "Clp_numberIterations");
  library.bind(clp.primal_simplex, "Clp_primal");
  library.bind(clp.is_optimal, "Clp_isProvenOptimal");
  library.bind(clp.column_values, "Clp_getColSolution");
  library.bind(clp.row_prices, "Clp_getRowPrice");
  return clp;
} catch (const Unavailable&) {
  return std::nullopt;
}

}  // namespace

const ClpLibrary* ClpLibrary::get() {
  static const std::optional<ClpLibrary> library = load();
  return library ? &*library : nullptr;
}

}  // namespace yoke::detail
