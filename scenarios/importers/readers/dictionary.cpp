#include "scenarios/importers/readers/dictionary.hpp"

#include <utility>

namespace rehearse {

void DictionaryReader::read(std::string_view text, const Place& place) {
  for (std::size_t at = 0; at < text.size() && !ended(); ++at) {
    if (text[at] == '\'' || text[at] == '"') {
      at = take_string(text, at);
    } else if (text[at] != ' ' && text[at] != '\t') {
      take(text[at], place);
    }
  }
}

/// Returns where it ends. Python prints a long string in pieces, which this joins.
std::size_t DictionaryReader::take_string(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  for (; at < text.size() && text[at] != text[start]; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    token_ += text[at];
  }
  return at;
}

void DictionaryReader::take(char letter, const Place& place) {
  if (letter == '[' || letter == ']' || lists_ > 0) {
    if (letter == '[') ++lists_;
    if (letter == ']' && lists_ > 0) --lists_;
    token_ += letter;
  } else if (letter == '{') {
    open(place);
  } else if (letter == ':' && key_.empty()) {
    key_ = std::exchange(token_, "");
    key_place_ = place;
  } else if (!prefixes_.empty() && (letter == ',' || letter == '}')) {
    end_value();
    if (letter == '}') prefixes_.pop_back();
  } else {
    token_ += letter;
  }
}

void DictionaryReader::open(const Place& place) {
  constexpr std::size_t kLongestName = 400;
  const std::string outer = prefixes_.empty() ? "" : prefixes_.back();
  if (outer.size() + key_.size() > kLongestName)
    throw InputError(place, "these settings nest too deeply; remove them");
  prefixes_.push_back(outer.empty() && key_.empty() ? "" : outer + key_ + ".");
  started_ = true;
  key_.clear();
  token_.clear();
}

void DictionaryReader::end_value() {
  constexpr std::size_t kMostLeaves = 100'000;
  if (leaves_.size() > kMostLeaves)
    throw InputError(key_place_, "there are too many settings; remove the others");
  const std::string name = prefixes_.back() + key_;
  if (!key_.empty()) leaves_[name] = setting_of(token_, {key_place_.file, key_place_.line, name});
  key_.clear();
  token_.clear();
}

}  // namespace rehearse
