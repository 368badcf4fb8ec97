#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <sstream>

#include "scenarios/importers/readers/readers.hpp"

namespace rehearse {
namespace {

/// `torch.bfloat16`, `AttnBackend.auto` and `<AttnBackend.auto: 5>` become their last name, and a list of one
/// word becomes the word.
std::string plain(std::string value) {
  boost::trim(value);
  if (value.size() > 3 && value.starts_with("['") && value.ends_with("']") &&
      value.find(',') == std::string::npos)
    return value.substr(2, value.size() - 4);
  if (!value.starts_with("torch.") && value.find("AttnBackend.") == std::string::npos) return value;
  return value.substr(value.find('.') + 1, value.find(':') - value.find('.') - 1);
}

/// Reads `name ....... value`, after any prefix of rank or time.
std::optional<Node> argument_in(const std::string& line) {
  const std::size_t dots = line.find(" ..");
  if (dots == std::string::npos || dots == 0) return std::nullopt;
  const std::size_t start = line.find_last_of(" \t:]", dots - 1) + 1;
  const std::size_t end = line.find_first_not_of('.', dots + 1);
  if (start == dots || end == std::string::npos || line[end] != ' ') return std::nullopt;
  return Node::scalar(plain(line.substr(end)), {.key = line.substr(start, dots - start)});
}

/// The dump comes before the tokenizer is built, so the vocabulary is in a later line.
std::optional<Node> vocabulary_in(const std::string& line) {
  constexpr std::string_view kLabel = "dummy tokens (new size: ";
  const std::size_t label = line.find(kLabel);
  if (label == std::string::npos) return std::nullopt;
  const std::size_t start = label + kLabel.size();
  return Node::scalar(line.substr(start, line.find(')', start) - start), {.key = "padded_vocab_size"});
}

/// Other output has dots too, as in `using token abc ... done`, and the word before those is no name to show.
bool is_indented_name(const std::string& line, const std::string& name) {
  return line.starts_with(name + " ..") || line.find("  " + name + " ..") != std::string::npos;
}

bool is_wanted_late(const std::string& name) {
  return name == "padded_vocab_size" || name == "zero_optimization_stage";
}

}  // namespace

bool is_megatron_log(const std::string& text) {
  return text.find("hidden_size ..") != std::string::npos || text.find("num_layers ..") != std::string::npos;
}

// DeepSpeed prints its own settings in the same form after the dump, and a restarted job prints a second
// dump.
void read_megatron_log(const JobFile& log, SourceSettings& source) {
  source.observe("launch.dump", "true");
  std::istringstream lines(log.text);
  int number = 0;
  bool ended = false;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    ended = ended || (line.find("- end of arguments -") != std::string::npos && source.has("hidden_size"));
    std::optional<Node> value = vocabulary_in(line);
    if (!value) value = argument_in(line);
    if (!value) continue;
    const std::string name = value->place.key;
    value->place = {log.name, number, name};
    const bool late_vocabulary = name == "padded_vocab_size" && !source.has(name);
    if (late_vocabulary || (!source.leaves.contains(name) && (!ended || is_wanted_late(name)))) {
      (source.leaves[name] = setting_of(value->text, value->place)).read = !is_indented_name(line, name);
    } else if (matches_any(name, "world_size hidden_size *_parallel_size *_batch_size seq_length") &&
               source.assumed.empty() && source.has(name) && source.peek(name) != value->text) {
      source.assume(fmt::format(
          "The log gives {} again on line {}, with another value; the first dump is used.", name, number));
    }
  }
}

}  // namespace rehearse
