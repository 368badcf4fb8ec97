#include "scenarios/importers/model_guess.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include <array>
#include <map>

#include "scenarios/importers/source_settings.hpp"

namespace rehearse {
namespace {

/// Folders and files inside a checkpoint or a hub's cache.
constexpr std::string_view kCheckpointParts =
    "main resolve tree actor huggingface hf model original global_step_[0-9]* checkpoint-[0-9]* iter_[0-9]* "
    "tokenizer tokenizer.model tokenizer.json vocab.json merges.txt";

/// Words of a release's name that say how it was tuned or stored.
constexpr std::string_view kSameShape =
    "meta instruct chat base it thinking preview hf mcore bf16 fp8 1m v0.1 2507 0324 0528";

constexpr auto kSpellings = std::to_array<std::pair<const char*, const char*>>({
    {"_", "-"},
    {"qwen25", "qwen2.5"},
    {"qwen2-5-", "qwen2.5-"},
    {"llama2", "llama-2"},
    {"llama3", "llama-3"},
    {"llama-3-1-", "llama-3.1-"},
    {"gpt-2", "gpt2"},
});

/// Releases whose config.json has the shape of a model of the catalogue.
const std::map<std::string, std::string>& releases() {
  static const std::map<std::string, std::string> all{
      {"deepscaler-1.5b", "deepseek-r1-distill-qwen-1.5b"},
      {"deepseek-r1", "deepseek-v3"},
      {"deepseek-r1-distill-llama-70b", "llama-3.1-70b"},
      {"deepseek-r1-distill-llama-8b", "llama-3.1-8b"},
      {"deepseek-r1-distill-qwen-14b", "qwen2.5-14b"},
      {"deepseek-r1-distill-qwen-32b", "qwen2.5-32b"},
      {"deepseek-r1-distill-qwen-7b", "qwen2.5-7b"},
      {"deepseek-r1-qwen3-8b", "qwen3-8b"},
      {"deepseek-v3.1", "deepseek-v3"},
      {"llama-3.3-70b", "llama-3.1-70b"},
      {"qwen2-0.5b", "qwen2.5-0.5b"},
      {"qwen2-1.5b", "qwen2.5-1.5b"},
      {"qwen2-72b", "qwen2.5-72b"},
      {"qwen2-7b", "qwen2.5-7b"},
      {"qwen2-math-1.5b", "qwen2.5-1.5b"},
      {"qwen2-math-72b", "qwen2.5-72b"},
      {"qwen2-math-7b", "qwen2.5-7b"},
      {"qwen2.5-coder-0.5b", "qwen2.5-0.5b"},
      {"qwen2.5-coder-1.5b", "qwen2.5-1.5b"},
      {"qwen2.5-coder-14b", "qwen2.5-14b"},
      {"qwen2.5-coder-32b", "qwen2.5-32b"},
      {"qwen2.5-coder-3b", "qwen2.5-3b"},
      {"qwen2.5-coder-7b", "qwen2.5-7b"},
      {"qwen2.5-math-1.5b", "qwen2.5-1.5b"},
      {"qwen2.5-math-72b", "qwen2.5-72b"},
      {"qwen2.5-math-7b", "qwen2.5-7b"},
      {"qwen3-coder-30b-a3b", "qwen3-30b-a3b"},
      {"qwq-32b", "qwen2.5-32b"},
  };
  return all;
}

constexpr auto kVocabularies = std::to_array<std::pair<std::string_view, int>>({
    {"llama-3 llama-3.[123]", 128256},
    {"llama-2 mixtral", 32000},
    {"qwen2 qwen2.5 qwen2.5-math qwen2.5-coder qwen3", 151936},
    {"deepseek-v3 deepseek-v3.1 deepseek-r1", 129280},
    {"gpt2 gpt2-medium gpt2-large gpt2-xl", 50257},
});

/// In the catalogue's spelling, and without the words that match.
std::string plain_name(std::string name, const std::string& left_out) {
  boost::to_lower(name);
  for (const auto& [from, to] : kSpellings) boost::replace_all(name, from, to);
  std::vector<std::string> words;
  boost::split(words, name, [](char letter) { return letter == '-'; });
  std::erase_if(words, [&](const std::string& word) { return matches_any(word, left_out); });
  return boost::join(words, "-");
}

}  // namespace

std::string model_name_in(const std::string& path) {
  std::string rest = path.substr(0, std::min(path.find("/snapshots/"), path.find_first_of("?#")));
  while (rest.find('/') != std::string::npos &&
         (rest.ends_with('/') || matches_any(last_name_in(rest), kCheckpointParts)))
    rest.erase(rest.rfind('/'));
  const std::string name = last_name_in(rest);
  return name.starts_with("models--") ? name.substr(name.rfind("--") + 2) : name;
}

std::optional<std::string> match_model(const std::string& path, const Catalogue& catalogue) {
  const std::string written = model_name_in(path);
  for (const std::string& name :
       {written, plain_name(written, ""), plain_name(written, std::string(kSameShape))}) {
    if (catalogue.has(Shelf::models, name)) return name;
    if (releases().contains(name)) return releases().at(name);
  }
  return std::nullopt;
}

std::optional<int> match_tokenizer(const std::string& path) {
  std::string name = model_name_in(path);
  if (matches_any(name, "*.model *.json *.txt *.tiktoken")) name.erase(name.rfind('.'));
  const std::string family =
      plain_name(name, std::string(kSameShape) + " tokenizer vocab merges [0-9]*b a[0-9]*b");
  for (const auto& [families, vocab] : kVocabularies) {
    if (matches_any(family, families)) return vocab;
  }
  return std::nullopt;
}

}  // namespace rehearse
