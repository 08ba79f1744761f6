#include <bit>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/detail/integer_sum.hpp>

namespace yoke::detail {

void store_signed_sum(void* result, std::size_t bytes, const Int128* total, const Stream& stream) {
  stream.sync();  // first, so that a timeout leaves no copy to `sum` waiting in the stream
  Int128 sum{};
  copy(&sum, total, sizeof(sum), stream);
  stream.sync();

  // The sum fits if all its bits from the result's sign bit upwards are equal.
  const std::int64_t sign = static_cast<std::int64_t>(sum.low) >> ((8 * bytes) - 1);
  if (sign != sum.high || (sign != 0 && sign != -1)) {
    throw InputError(fmt::format("a sum on {} overflows its {}-bit signed result; use a wider type",
                                 stream.device().label(), 8 * bytes));
  }
  static_assert(std::endian::native == std::endian::little, "the result is the total's first bytes");
  copy(result, total, bytes, stream);
  stream.sync();
}

}  // namespace yoke::detail
