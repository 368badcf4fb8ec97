#include "scenarios/importers/recognition.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/formula/evaluate.hpp"
#include "scenarios/importers/readers/readers.hpp"

namespace rehearse {
namespace {

const Node& index_of_formats() {
  static const Node index = table_file("index");
  return index;
}

std::vector<Node> entries_of(const Node& file, const char* block) {
  return file.find(block) != nullptr ? file.find(block)->children : std::vector<Node>();
}

/// A sign only looks, so nothing counts as read, and what is unknown is `None`.
bool shows(const Node& sign, const SourceSettings& source) {
  const LookUp look_up = [&](const Expression& part) {
    if (part.text == "has") return flag_node(source.has(part.operands.at(0).text));
    if (part.kind == Expression::Kind::call) return call_on_text(part, look_up).value_or(Node());
    return source.peek(part.text).empty() ? Node() : Node::scalar(source.peek(part.text));
  };
  return holds(evaluate(parsed_formula(sign.text.substr(1)), look_up));
}

/// The end if there is none.
std::size_t first_format_of(const SourceSettings& source) {
  const std::vector<Node>& formats = index_of_formats().find("formats")->children;
  return std::ranges::find_if(formats,
                              [&](const Node& format) { return shows(*format.find("sign"), source); }) -
         formats.begin();
}

class JobReader {
 public:
  JobReader(const std::string& text, const shell::Invocation& invocation, JobFiles& files)
      : invocation_(invocation), files_(files) {
    source.main_file = files.main;
    const JobFile main{files.main, text};
    const std::size_t output = start_of_benchmark_output(text);
    const std::optional<std::string> dump = config_in_log(text);
    if (is_verl_log(text)) {
      read_verl_log(main, files, source);
    } else if (dump) {
      read_whole_config({files.main, *dump});
      source.observe("launch.dump", "true");
    } else if (is_megatron_log(text)) {
      read_megatron_log(main, source);
    } else if (output != std::string::npos) {
      read_commands(text.substr(0, output));
      read_benchmark_output(main, source);
      form = "a benchmark's output";
    } else if (("\n" + text).find("\nfrom torchtitan") != std::string::npos) {
      read_arguments();
      read_python_config(main, source.peek("config"), source);
      form = "a config";
    } else if (is_config(text)) {
      read_whole_config(main);
      form = "a config";
    } else {
      read_commands(text);
      form = "a launch command";
    }
  }

  /// Adds what a table asks for beside the job's own command: a server or a client, and further configs.
  void complete(const Node& header) {
    for (const Node& wanted : entries_of(header, "beside")) {
      const auto other =
          std::ranges::find_if(commands_, [&](const SourceSettings& each) { return shows(wanted, each); });
      if (other == commands_.end()) continue;
      for (const auto& [name, setting] : other->leaves) {
        (source.leaves[wanted.name + "." + name] = setting).skipped = true;
        if (name.starts_with("environ.")) source.leaves.at(wanted.name + "." + name).read = true;
      }
    }
    for (const Node& named : entries_of(header, "files")) {
      const std::string path = source.peek(named.name);
      const std::optional<JobFile> file =
          matches_any(path, "*.json *.yaml *.yml *.config *.conf") ? files_.open(path, true) : std::nullopt;
      if (file) read_config(*file, named.text + ".", files_, source);
      if (file) source.leaves.at(named.name).read = true;
    }
    for (const JobFile& file : std::exchange(files_.given, {})) {
      const std::string name = companion_name(file);
      if (name.empty())
        throw InputError({file.name},
                         "the job does not name this file, and it is no config of DeepSpeed, accelerate, a "
                         "model or a cluster; leave it out");
      read_config(file, name + ".", files_, source);
    }
    interpolate(source.leaves);
    for (const Node& renamed : entries_of(header, "rename")) source.rename(renamed.name, renamed.text);
  }

  SourceSettings source;
  std::string form = "a log";

 private:
  /// What the user gives on our command line overrides a config, as it would on the framework's.
  void read_arguments() {
    shell::ShellCommand command{invocation_.arguments, {"the arguments", 1}};
    for (const auto& [name, value] : invocation_.environment)
      command.environment["environ." + name] = setting_of(value, {"--env", 1, name});
    read_command(command, "", files_, source);
  }

  void read_whole_config(const JobFile& config) {
    read_arguments();
    source.observe("launch.config_file", config.name);
    read_config(config, "", files_, source);
  }

  /// Of all the commands, takes the first of the first format that any has.
  void read_commands(std::string text) {
    constexpr std::size_t kMostCommands = 2000;
    if (text.size() > kMegabyte)
      throw InputError({files_.main},
                       "this is over 1 MB, and has no settings that a log prints; import only the command");
    for (const auto& [curled, straight] :
         {std::pair("\u201C", "\""), {"\u201D", "\""}, {"\u2018", "'"}, {"\u2019", "'"}})
      boost::replace_all(text, curled, straight);
    shell::Invocation invocation = invocation_;
    // verl's examples probe for an NPU unless this is set.
    if (text.find("import torch_npu") != std::string::npos)
      invocation.environment.try_emplace("DEVICE", "gpu");
    const std::vector<shell::ShellCommand> all =
        shell::read_script(text, {files_.main, 1}, invocation, files_, source);
    std::vector<std::size_t> formats;
    std::vector<int> lines;
    for (const shell::ShellCommand& command : std::span(all).first(std::min(all.size(), kMostCommands))) {
      if (&command != all.data() && command.words == (&command)[-1].words) continue;
      read_command(command, index_of_formats().find("programs")->text, files_,
                   commands_.emplace_back(source));
      formats.push_back(first_format_of(commands_.back()));
      lines.push_back(command.place.line);
    }
    if (formats.empty()) return;
    const auto first = std::ranges::min_element(formats);
    source = commands_[first - formats.begin()];
    if (const auto count = std::ranges::count(formats, *first); count > 1)
      source.assume(fmt::format("The file has {} launch commands; the one on line {} is used.", count,
                                lines[first - formats.begin()]));
  }

  const shell::Invocation& invocation_;
  JobFiles& files_;
  std::vector<SourceSettings> commands_;
};

}  // namespace

std::optional<RecognisedJob> recognise(const std::string& text, const shell::Invocation& invocation,
                                       JobFiles& files) {
  JobReader reader(text, invocation, files);
  const std::vector<Node>& formats = index_of_formats().find("formats")->children;
  const std::size_t at = first_format_of(reader.source);
  if (at == formats.size()) return std::nullopt;
  const std::string& stack = formats[at].find("stack")->text;
  if (formats[at].find("table") == nullptr) {
    const Node* remedy = formats[at].find("remedy");
    throw InputError(
        {files.main},
        fmt::format("this is {} of {}, which is not read; {}", reader.form, stack,
                    remedy != nullptr ? remedy->text : "write a scenario for it, from `rehearse init`"));
  }
  const auto table = std::make_shared<const FormatTable>(formats[at].find("table")->text);
  reader.complete(table->header);
  return RecognisedJob{fmt::format("{} of {}", reader.form, stack), table, std::move(reader.source)};
}

std::vector<std::string> imported_stacks() {
  std::set<std::string> stacks;
  for (const Node& format : index_of_formats().find("formats")->children) {
    if (format.find("table") != nullptr) stacks.insert(format.find("stack")->text);
  }
  return {stacks.begin(), stacks.end()};
}

std::string companion_name(const JobFile& file) {
  if (!is_config(file.text)) return "";
  JobFiles none(file.name);
  SourceSettings source;
  read_config(file, "", none, source);
  for (const Node& sign : entries_of(index_of_formats(), "companions")) {
    if (shows(sign, source)) return sign.name;
  }
  return "";
}

}  // namespace rehearse
