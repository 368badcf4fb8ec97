#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/values/node.hpp"

namespace rehearse {

/// The files on which scenarios or plans depend, found without reading their keys: any value that names a
/// file counts. So no key that takes a path can be forgotten. Each list is in the order of first mention.
class NamedFiles {
 public:
  using Paths = std::vector<std::filesystem::path>;

  void add(const Node& document) { add(document, ""); }

  /// Traces, profiles, model configs and the like.
  [[nodiscard]] const Paths& data() const { return data_; }

  [[nodiscard]] bool has_programs() const { return has_programs_; }

  /// What users' commands name, with the scripts and modules that those bring in.
  [[nodiscard]] const Paths& programs() const { return programs_; }

  /// Other files that the programs' text mentions, and programs on the search path. A program may read them,
  /// but may also write them, and they may differ between machines.
  [[nodiscard]] const Paths& mentioned() const { return mentioned_; }

  /// With the files that the documents themselves were read from.
  [[nodiscard]] Paths all() const;

 private:
  void add(const Node& node, const std::string& key);
  void add_data(const std::filesystem::path& path, bool of_catalogue);
  void add_command(const Node& block);
  void add_program(const std::filesystem::path& file, const std::filesystem::path& folder);
  void add_module(const std::string& name, const Paths& bases);
  void add_mentions(const std::string& line, const Paths& bases);
  [[nodiscard]] Paths namesakes(const std::filesystem::path& name) const;

  std::set<std::string> documents_;
  std::set<std::filesystem::path> searched_;                            // The folders of commands,
  std::multimap<std::filesystem::path, std::filesystem::path> nearby_;  // and the files below them, by name.
  Paths data_;
  Paths programs_;
  Paths mentioned_;
  bool has_programs_ = false;
};

}  // namespace rehearse
