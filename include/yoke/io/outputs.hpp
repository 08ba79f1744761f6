#pragma once

#include <list>
#include <string>
#include <vector>

#include <yoke/io/array_file.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

/// The files that one job writes. None may be an input of the job or another of its outputs, under any name, and they
/// appear together. Add them before the work starts: each call throws InputError if its file is refused.
class Outputs {
 public:
  /// `inputs` are the files that the job reads. Empty names are skipped.
  explicit Outputs(std::vector<std::string> inputs = {});

  /// The returned files live as long as this object. Fill them, but do not commit them: `commit` below does that.
  OutputFile& add(const Target& target);
  ArrayFile& add_array(const std::string& path, const ArrayInfo& info, const std::string& name);
  /// Reserves the name of a file that the job commits by itself, such as a checkpoint.
  void claim(const Target& target);

  /// Moves the files into place, once all of them are complete and on the disk.
  void commit();

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> claimed_;
  std::list<OutputFile> files_;
  std::list<ArrayFile> arrays_;
};

}  // namespace yoke
