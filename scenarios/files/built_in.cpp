#include "scenarios/files/built_in.hpp"

namespace rehearse {

const std::vector<BuiltInFile>& built_in_files() {
  static const std::vector<BuiltInFile> files{
#include "built_in_files.inc"
  };
  return files;
}

}  // namespace rehearse
