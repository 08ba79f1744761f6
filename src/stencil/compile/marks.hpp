#pragma once

// What lifting a probe from PTX and from LLVM's IR share: its marks become the lifted function's parameters.

#include <array>
#include <optional>

#include "stencil/compile/lift.hpp"

namespace yoke::detail {

/// Thrown for code that cannot go into a fused kernel. `reason` completes the sentence "the functor ...".
struct CannotLift {
  std::string reason;
};

/// An operand of a mark.
struct MarkValue {
  std::string text;                    ///< in the lifted code
  std::optional<std::int64_t> number;  ///< if it is known to be a constant
};

class Marks {
 public:
  explicit Marks(const StageKernels& kernels);

  /// An expression for the bits of a word that the functor reads. An offset that is known only at run time becomes a
  /// selection among all the offsets that the shape allows.
  [[nodiscard]] std::string read(const MarkValue& name, const std::array<MarkValue, 3>& offsets);
  /// The statement that hands on the bits of a word that it writes.
  [[nodiscard]] std::string write(const MarkValue& name, const MarkValue& word);

  /// The footprint, with the taps found so far. The lifter adds what the other instructions show.
  [[nodiscard]] Footprint& footprint() { return footprint_; }
  /// Notes the constant operand of a bitwise and, to detect parity tests such as `n & 1` and `n % 2`.
  void note_mask(std::optional<std::int64_t> mask);

  /// `body` is the probe's, and `definitions` are what that uses.
  [[nodiscard]] LiftedStage finish(const std::string& definitions, const std::string& body,
                                   std::set<int> words_read) &&;

 private:
  [[nodiscard]] std::vector<std::string> parameters();

  const Operands& operands_;
  Footprint footprint_;
};

/// Enough of the start of a probe's mangled name to tell it from the others in its file.
std::string probe_name(const StageKernels& kernels);
inline constexpr const char* probe_not_found =
    "has another name on the GPU than on the host; avoid a static function or a struct's value as a template argument";

/// Defined in ptx/ or llvm/, as the build chooses. Throws CannotLift, but sets `may_not_end` first if it has found the
/// probe.
LiftedStage lift_probe(const StageKernels& kernels, int architecture, bool& may_not_end);

}  // namespace yoke::detail
