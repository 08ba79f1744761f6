#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <limits>
#include <utility>

#include <hdf5.h>
#include <lzf.h>

#include "io/lzf_filter.hpp"

namespace yoke::detail::hdf5 {
namespace {

/// Replaces `*chunk` with what it unpacks to, and returns that size. Returns 0 if it is damaged.
std::size_t unpack(unsigned flags, std::size_t parameter_count, const unsigned* parameters, std::size_t packed_bytes,
                   std::size_t* capacity, void** chunk) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // The third parameter is the chunk's uncompressed size. It is only a first guess: it may be absent, and another
  // filter may have added bytes.
  const std::size_t expected = std::max<std::size_t>(parameter_count > 2 ? parameters[2] : 0, packed_bytes);
  for (std::size_t room = expected; room > 0 && room <= std::numeric_limits<unsigned>::max(); room *= 2) {
    void* unpacked = H5allocate_memory(room, false);
    if (unpacked == nullptr) break;
    const std::size_t bytes = lzf_decompress(*chunk, packed_bytes, unpacked, room);
    if (bytes > 0) {
      H5free_memory(std::exchange(*chunk, unpacked));
      *capacity = room;
      return bytes;
    }
    const bool needs_room = errno == E2BIG;
    H5free_memory(unpacked);
    if (!needs_room) break;
  }
  return 0;
}

}  // namespace

bool register_lzf() {
  const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                            .id = lzf_filter,
                            .encoder_present = 0,
                            .decoder_present = 1,
                            .name = "lzf",
                            .filter = unpack};
  return H5Zregister(&filter) >= 0;
}

}  // namespace yoke::detail::hdf5
