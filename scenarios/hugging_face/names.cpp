#include "scenarios/hugging_face/names.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "scenarios/files/patterns.hpp"

namespace rehearse {
namespace {

/// Words of a release's name that say how it was tuned or stored.
constexpr std::string_view kSameShape =
    "meta instruct chat base it thinking preview hf mcore bf16 1m v0.1 2507 0324 0528 "
    "pt think exp terminus 0905 2501 2503 2506 2512 8k unsloth nvidia "
    "sft rl dpo reasoning fp16 dequantized linearized";
constexpr std::string_view kQuantised = "fp8 nvfp4 mxfp4 awq gptq int4 int8 bnb 4bit nf4";

constexpr auto kSpellings = std::to_array<std::pair<const char*, const char*>>({
    {"_", "-"},
    {"qwen25", "qwen2.5"},
    {"qwen2-5-", "qwen2.5-"},
    {"llama2", "llama-2"},
    {"llama3", "llama-3"},
    {"llama-3-1-", "llama-3.1-"},
    {"gpt-2", "gpt2"},
    {"llama4", "llama-4"},
    {"gemma3", "gemma-3"},
    {"gemma4", "gemma-4"},
});

/// Releases whose config.json has the shape of a model of the catalogue.
const std::map<std::string, std::string>& releases() {
  static const std::map<std::string, std::string> all{
      {"deepscaler-1.5b", "deepseek-r1-distill-qwen-1.5b"},
      {"deepseek-coder-v2-lite", "deepseek-v2-lite"},
      {"deepseek-r1", "deepseek-v3"},
      {"deepseek-r1-distill-llama-70b", "llama-3.1-70b"},
      {"deepseek-r1-distill-llama-8b", "llama-3.1-8b"},
      {"deepseek-r1-distill-qwen-14b", "qwen2.5-14b"},
      {"deepseek-r1-distill-qwen-32b", "qwen2.5-32b"},
      {"deepseek-r1-distill-qwen-7b", "qwen2.5-7b"},
      {"deepseek-r1-qwen3-8b", "qwen3-8b"},
      {"deepseek-v3.1", "deepseek-v3"},
      {"devstral-small-2-24b", "mistral-small-3.1-24b"},
      {"glm-4.6", "glm-4.5"},
      {"glm-4.7", "glm-4.5"},
      {"glm-5.1", "glm-5"},
      {"kimi-k2.6", "kimi-k2.5"},
      {"llama-3-8b-mixture", "llama-3-8b"},
      {"llama-3-8b-rm-700k", "llama-3-8b"},
      {"llama-3-8b-rm-mixture", "llama-3-8b"},
      {"llama-3.3-70b", "llama-3.1-70b"},
      {"llama-4-maverick-17b-128e", "llama-4-maverick"},
      {"llama-4-scout-17b-16e", "llama-4-scout"},
      {"minimax-m2.1", "minimax-m2"},
      {"minimax-m2.5", "minimax-m2"},
      {"minimax-m2.7", "minimax-m2"},
      {"mistral-small-3.2-24b", "mistral-small-3.1-24b"},
      {"nemotron-3.5-lightning-30b-a3b", "nemotron-3-nano-30b-a3b"},
      {"olmo-2-1124-7b", "olmo-2-7b"},
      {"olmo-3-1025-7b", "olmo-3-7b"},
      {"olmo-3-1125-32b", "olmo-3-32b"},
      {"olmo-3.1-32b", "olmo-3-32b"},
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
      {"qwen3-coder-next", "qwen3-next-80b-a3b"},
      {"qwen3-next-80b", "qwen3-next-80b-a3b"},
      {"qwen3.6-27b", "qwen3.5-27b"},
      {"qwen3.6-35b-a3b", "qwen3.5-35b-a3b"},
      {"qwq-32b", "qwen2.5-32b"},
      {"step-3.7-flash", "step-3.5-flash"},
  };
  return all;
}

std::string respelled(std::string name) {
  boost::to_lower(name);
  for (const auto& [from, to] : kSpellings) boost::replace_all(name, from, to);
  return name;
}

std::vector<std::string> words_of_release(const std::string& name) {
  std::vector<std::string> words;
  boost::split(words, respelled(name), [](char letter) { return letter == '-'; });
  return words;
}

}  // namespace

bool is_quantised_release(const std::string& name) {
  return std::ranges::any_of(words_of_release(name),
                             [](const std::string& word) { return matches_any(word, kQuantised); });
}

std::string plain_release_name(const std::string& name, std::string_view also_left_out) {
  const std::string left_out = fmt::format("{} {} {}", kSameShape, kQuantised, also_left_out);
  std::vector<std::string> words = words_of_release(name);
  std::erase_if(words, [&](const std::string& word) { return matches_any(word, left_out); });
  return boost::join(words, "-");
}

std::optional<std::string> match_release(const std::string& written, const Catalogue& catalogue) {
  for (const std::string& name :
       {written, boost::to_lower_copy(written), respelled(written), plain_release_name(written)}) {
    if (catalogue.has(Shelf::models, name)) return name;
    if (releases().contains(name)) return releases().at(name);
  }
  return std::nullopt;
}

}  // namespace rehearse
