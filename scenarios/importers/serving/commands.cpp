#include <boost/algorithm/string.hpp>

#include "scenarios/files/patterns.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/serving/serving.hpp"
#include "scenarios/importers/shell/launch.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse::serving {
namespace {

using shell::Words;

/// Short forms, and SGLang's names for what vLLM has too.
const std::map<std::string, std::string>& long_names() {
  static const std::map<std::string, std::string> names{{"tp", "tensor-parallel-size"},
                                                        {"tp-size", "tensor-parallel-size"},
                                                        {"pp", "pipeline-parallel-size"},
                                                        {"pp-size", "pipeline-parallel-size"},
                                                        {"dp", "data-parallel-size"},
                                                        {"dp-size", "data-parallel-size"},
                                                        {"ep-size", "ep"},
                                                        {"expert-parallel-size", "ep"},
                                                        {"q", "quantization"},
                                                        {"model-path", "model"},
                                                        {"random-input", "random-input-len"},
                                                        {"random-output", "random-output-len"}};
  return names;
}

struct Launch {
  shell::ShellCommand command;
  std::size_t first_flag = 0;  // The word after those that name the program.
  std::string engine;
  bool is_client = false;
};

std::optional<Launch> launch_in(const shell::ShellCommand& command) {
  const Words words = shell::separated(command.words);
  const auto word = [&words](std::size_t at) { return at < words.size() ? words[at] : ""; };
  for (std::size_t at = 0; at < words.size(); ++at) {
    const bool vllm = matches_any(word(at), "vllm */vllm");
    const auto found = [&](std::size_t length, const char* engine, bool is_client) {
      return Launch{{words, command.line}, at + length, engine, is_client};
    };
    if (vllm && word(at + 1) == "serve") return found(2, "vllm", false);
    if (vllm && word(at + 1) == "bench" && word(at + 2) == "serve") return found(3, "vllm", true);
    if (matches_any(word(at), "vllm.entrypoints.*api_server")) return found(1, "vllm", false);
    if (matches_any(word(at), "*vllm/vllm-openai*") && shell::is_flag(word(at + 1)))
      return found(1, "vllm", false);
    if (matches_any(word(at), "*benchmark_serving.py")) return found(1, "vllm", true);
    if (word(at) == "sglang.launch_server") return found(1, "sglang", false);
    if (word(at) == "sglang" && word(at + 1) == "serve") return found(2, "sglang", false);
    if (word(at) == "sglang.bench_serving") return found(1, "sglang", true);
  }
  return std::nullopt;
}

bool is_option(const std::string& word) { return shell::is_flag(word) && !parse_number(word); }

void read_flags(const Launch& launch, const shell::Script& script, const std::string& file,
                SourceSettings& source) {
  const Words& words = launch.command.words;
  const std::string prefix = launch.is_client ? "bench." : "";
  const Place start{file, launch.command.line};
  source.put(prefix + "engine", shell::setting_of("the program", {launch.engine}, start));
  auto word = words.begin() + static_cast<std::ptrdiff_t>(launch.first_flag);
  Words launcher(words.begin(), word);
  std::erase(launcher, "-m");
  shell::skip_flags(launcher, source);
  if (word != words.end() && !is_option(*word))
    source.put(prefix + "model", shell::setting_of("the model", {*word++}, start));
  while (word != words.end()) {
    const std::string flag = *word++;
    const auto end = std::find_if(word, words.end(), is_option);
    const Words values(std::exchange(word, end), end);
    if (!is_option(flag)) continue;
    const std::string known = shell::known_start(flag);
    std::string name =
        boost::replace_all_copy(boost::trim_left_copy_if(known, boost::is_any_of("-")), "_", "-");
    if (flag == "-ep") name = "enable-expert-parallel";
    if (long_names().contains(name)) name = long_names().at(name);
    source.put(prefix + name,
               shell::setting_of(
                   flag, values,
                   {file, script.flag_lines.contains(known) ? script.flag_lines.at(known) : start.line}));
  }
}

}  // namespace

bool is_command(const std::string& text) {
  return std::ranges::any_of(
      Words{"vllm serve", "vllm.entrypoints.", "vllm/vllm-openai", "sglang.launch_server", "sglang serve"},
      [&text](const std::string& sign) { return text.find(sign) != std::string::npos; });
}

SourceSettings read_commands(const std::string& text, const std::string& file) {
  if (text.size() > kMegabyte) throw InputError({.file = file}, "this is over 1 MB; import only the command");
  SourceSettings source;
  const shell::Script script = shell::read_script(text, file, shell::read_directives(text, file, source));
  std::vector<Launch> launches;
  for (const shell::ShellCommand& command : script.commands) {
    if (std::optional<Launch> launch = launch_in(command)) launches.push_back(std::move(*launch));
  }
  for (const bool clients : {false, true}) {
    std::vector<shell::ShellCommand> alike;
    for (const Launch& launch : launches) {
      if (launch.is_client == clients) alike.push_back(launch.command);
    }
    if (alike.empty() && !clients)
      throw InputError({.file = file},
                       "no command here starts a server; import one with vllm serve or sglang.launch_server");
    if (alike.empty()) continue;
    shell::first_launch(alike, source);
    read_flags(*std::ranges::find(launches, clients, &Launch::is_client), script, file, source);
  }
  shell::note_gaps(script, {.file = file}, source);
  return source;
}

}  // namespace rehearse::serving
