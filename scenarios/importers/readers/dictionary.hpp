#pragma once

#include "scenarios/importers/source_settings.hpp"

namespace rehearse {

/// Reads nested dictionaries as Python prints them or Hydra takes them, a line at a time. A list is one
/// value, without its quotes and blanks.
class DictionaryReader {
 public:
  /// The leaves are named from `root`, unless that is empty.
  DictionaryReader(std::string root, Leaves& leaves) : key_(std::move(root)), leaves_(leaves) {}

  void read(std::string_view text, const Place& place);
  [[nodiscard]] bool ended() const { return started_ && prefixes_.empty(); }

 private:
  std::size_t take_string(std::string_view text, std::size_t start);
  void take(char letter, const Place& place);
  void open(const Place& place);
  void end_value();

  std::vector<std::string> prefixes_;
  std::string key_;
  std::string token_;
  Place key_place_;
  int lists_ = 0;
  bool started_ = false;
  Leaves& leaves_;
};

}  // namespace rehearse
