#include <algorithm>
#include <future>
#include <optional>
#include <string_view>
#include <utility>

#include <yoke/core/error.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/runtime/parallel.hpp>

#include "kmers/count.hpp"
#include "kmers/sequences.hpp"

namespace yoke::apps {
namespace {

constexpr std::size_t block_bases = std::size_t{1} << 22;
constexpr std::size_t stretch_windows = 256;

/// Rolls a window along one stretch of the bases, and writes the k-mers that hold no gap.
struct ListKmers {
  YOKE_FUNCTION void operator()(std::int64_t stretch) const {
    const int k = options.k;
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 2 * k);
    std::uint64_t forward = 0;
    std::uint64_t reverse = 0;
    std::uint64_t* out = kmers + starts[stretch];
    const std::uint64_t* const end = kmers + starts[stretch + 1];
    int run = 0;
    for (const std::uint8_t* base = bases + stretch * stretch_windows; out != end; ++base) {
      const std::uint64_t code = *base % gap;
      run = *base == gap ? 0 : run + 1;
      forward = (forward << 2 | code) & mask;
      reverse = reverse >> 2 | (3 - code) << (2 * k - 2);
      if (run >= k) *out++ = options.canonical && reverse < forward ? reverse : forward;
    }
  }

  const std::uint8_t* bases;
  const std::uint64_t* starts;  ///< how many k-mers come before each stretch
  std::uint64_t* kmers;
  KmerOptions options;
};

std::vector<std::uint64_t> stretch_starts(std::span<const std::uint8_t> bases, int k) {
  std::vector<std::uint64_t> starts{0};
  std::uint64_t kmers = 0;
  std::size_t run = 0;
  for (std::size_t i = 0; i < bases.size(); starts.push_back(kmers)) {
    for (const std::size_t end = std::min(bases.size(), starts.size() * stretch_windows + k - 1); i < end; ++i) {
      run = bases[i] == gap ? 0 : run + 1;
      kmers += run >= static_cast<std::size_t>(k);
    }
  }
  return starts;
}

/// Turns bases into k-mers on one device.
class Lister {
 public:
  explicit Lister(const Device& device) : stream_(device) {}

  /// The returned k-mers are valid after `sync`.
  std::span<const std::uint64_t> list(std::span<const std::uint8_t> bases, const KmerOptions& options) {
    starts_ = stretch_starts(bases, options.k);
    const std::size_t count = starts_.back();
    const std::size_t bytes = (count + starts_.size()) * sizeof(std::uint64_t) + bases.size();
    if (bytes > memory_.size_bytes()) memory_ = Buffer(stream_.device(), bytes + bytes / 8);
    auto* kmers = memory_.data<std::uint64_t>();
    std::uint64_t* starts = kmers + count;
    auto* codes = reinterpret_cast<std::uint8_t*>(starts + starts_.size());
    copy(starts, starts_.data(), starts_.size() * sizeof(std::uint64_t), stream_);
    copy(codes, bases.data(), bases.size(), stream_);
    parallel_for(stream_, starts_.size() - 1, ListKmers{codes, starts, kmers, options},
                 {MemoryAccess::write(memory_.data(), bytes)});
    return {kmers, count};
  }

  void sync() const { stream_.sync(); }

 private:
  std::vector<std::uint64_t> starts_;
  Buffer memory_;
  Stream stream_;  // last, so that its work ends before the memory goes
};

/// The files' bases in blocks, each of which begins with the last k - 1 of the one before.
class Blocks {
 public:
  Blocks(const std::vector<std::string>& paths, int k) : paths_(paths), overlap_(k - 1) {}

  /// Empty at the end.
  Bases next() {
    unread_.erase(unread_.begin(), unread_.begin() + std::exchange(used_, 0));
    while (unread_.size() < block_bases && (file_ || opened_ < paths_.size())) {
      if (!file_) file_.emplace(paths_[opened_++]);
      if (!file_->read(unread_, block_bases)) file_.reset();
    }
    if (unread_.size() <= overlap_) return {};
    const std::size_t size = std::min(unread_.size(), block_bases);
    used_ = size - overlap_;
    return {unread_.begin(), unread_.begin() + size};
  }

 private:
  const std::vector<std::string>& paths_;
  std::size_t overlap_;
  std::size_t opened_ = 0;
  std::optional<SequenceFile> file_;
  Bases unread_;
  std::size_t used_ = 0;
};

/// Checks that all ranks have read the same block. Each counts only its share of it, so different blocks would give
/// counts that belong to no file.
void check_all_read(const Bases& block, ProcessGroup& processes) {
  if (processes.size() == 1) return;
  const std::size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(block.data()), block.size()});
  if (std::ranges::count(processes.all_gather_values<std::size_t>({&hash, 1}), hash) == processes.size()) return;
  throw InputError("the ranks read different input; each must be able to read the same files, so none can be a pipe");
}

}  // namespace

void count_kmers(const Team& team, const std::vector<std::string>& paths, const KmerOptions& options,
                 KmerCounts& counts, const std::function<void(std::int64_t bases)>& progress) {
  Bases block;
  std::vector<Lister> listers(team.local_devices().begin(), team.local_devices().end());
  Blocks blocks(paths, options.k);
  const auto read_ahead = [&] { return std::async(std::launch::async, &Blocks::next, &blocks); };
  std::future<Bases> next = read_ahead();
  for (std::int64_t done = 0;;) {
    std::vector<std::span<const std::uint64_t>> kmers;
    team.processes().agree([&] {
      block = next.get();
      if (block.empty()) return;
      next = read_ahead();
      const std::size_t windows = block.size() - (options.k - 1);
      for (int device = team.first_local(); Lister& lister : listers) {
        const std::size_t first = windows * device / team.size();
        const std::size_t end = windows * ++device / team.size() + options.k - 1;
        kmers.push_back(lister.list(std::span(block).subspan(first, end - first), options));
      }
      for (const Lister& lister : listers) lister.sync();
      progress(done += windows);
    });
    check_all_read(block, team.processes());
    if (block.empty()) break;
    counts.increment(kmers);
  }
  if (counts.size() == 0) {
    throw InputError("there is nothing to count: no sequence has " + std::to_string(options.k) +
                     " of A, C, G and T in a row");
  }
}

}  // namespace yoke::apps
