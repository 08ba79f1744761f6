#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail {

using Words = std::vector<std::string_view>;

/// The words of a line, which is numbered from 1.
struct PasteLine {
  int number = 0;
  Words words;

  [[nodiscard]] bool has(std::string_view word) const;
  /// Like `has`, but also matches part of a word.
  [[nodiscard]] bool mentions(std::string_view part) const;
  [[noreturn]] void reject(std::string_view why) const;
};

/// A matrix with a column and a row for each GPU. Their labels are like "GPU0", "GPU 0/1" or "0000:0C:00.0".
struct PasteTable {
  PasteLine title;  ///< the one that an AMD tool printed above it, if any
  /// False if the command line above it asked `nvidia-smi topo -p2p` about something other than reads or writes. All
  /// that command's tables look alike.
  bool p2p_is_access = true;
  PasteLine heading;
  Words labels;
  /// In the order of `labels`. The words of a row follow its label: one for each GPU, and then any others.
  std::vector<PasteLine> rows;

  [[nodiscard]] int size() const { return static_cast<int>(labels.size()); }
  [[nodiscard]] std::string_view cell(int from, int to) const { return rows[from].words[to]; }
  [[noreturn]] void reject_cell(int from, int to, std::string_view wanted) const;

  /// Calls `visit(from, to, cell)` for each cell off the diagonal.
  template <class Visit>
  void for_each_pair(Visit visit) const {
    for (int from = 0; from < size(); ++from) {
      for (int to = 0; to < size(); ++to) {
        if (from != to) visit(from, to, cell(from, to));
      }
    }
  }
};

/// A tool's output as people paste it, in capitals and cut into words. Colour codes, prompts, quoting marks, table
/// borders and the kind of white space make no difference. Throws InputError for a table that is incomplete.
class Paste {
 public:
  explicit Paste(std::string_view text);
  Paste(const Paste&) = delete;  // the words point into text_
  Paste& operator=(const Paste&) = delete;
  ~Paste() = default;

  [[nodiscard]] const std::vector<PasteTable>& tables() const { return tables_; }
  /// The lines outside tables that name a device as "GPU[0]".
  [[nodiscard]] const std::vector<PasteLine>& device_notes() const { return device_notes_; }

 private:
  std::string text_;
  std::vector<PasteTable> tables_;
  std::vector<PasteLine> device_notes_;
};

/// Whether this label is a PCI address.
bool is_pci_address(std::string_view word);

/// The number that is the whole of `word`, if it is not negative.
std::optional<int> to_number(std::string_view word);

}  // namespace yoke::detail
