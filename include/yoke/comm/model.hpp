#pragma once

#include <span>
#include <string>
#include <string_view>

namespace yoke {

/// Who issues the devices' work.
enum class Driver { one_thread, thread_per_device, process_per_device };

/// Variations on a model. Each applies to the models that list it; any other model refuses it.
struct ModelFlags {
  bool nop2p = false;              ///< stage every copy through the host
  bool use_hp_streams = false;     ///< compute the edges on a high-priority stream
  bool user_buffer_reg = false;    ///< register the fields with NCCL
  bool use_block_comm = false;     ///< NVSHMEM puts by whole blocks, not by single threads
  bool norm_overlap = false;       ///< read reductions one pass late
  bool neighborhood_sync = false;  ///< wait for NVSHMEM neighbours, not for all
  bool use_mc_red = false;         ///< share reductions through a multicast object

  friend bool operator==(const ModelFlags&, const ModelFlags&) = default;
};

/// A way of running one computation on many devices: a row of `models()`.
struct Model {
  std::string_view name;
  Driver driver = Driver::one_thread;
  std::string_view transport;
  bool one_device = false;     ///< runs only on a team of one
  bool overlap = false;        ///< computes the edges first, then exchanges them while computing the interior
  bool high_priority = false;  ///< the edges' stream has priority even without `use_hp_streams`
  bool late_norm = false;      ///< the next pass is issued before the host reads the reductions
  bool graphs = false;         ///< batches of passes are captured once and replayed
  ModelFlags accepts;
};

std::span<const Model> models();

/// Throws InputError, listing the names, if there is no such model.
const Model& find_model(std::string_view name);

/// One of the ModelFlags, under the name that commands give it.
struct ModelFlag {
  using Member = bool ModelFlags::*;

  std::string_view name;
  Member member;
  std::string_view help;
};

std::span<const ModelFlag> model_flags();

}  // namespace yoke
