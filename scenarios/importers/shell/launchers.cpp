#include "scenarios/importers/shell/launchers.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/importers/job_files.hpp"
#include "scenarios/importers/shell/arithmetic.hpp"
#include "scenarios/readers/jobs/job_trace.hpp"

namespace rehearse::shell {
namespace {

using Names = std::pair<std::string_view, const char*>;

constexpr auto kLauncherFlags = std::to_array<Names>({
    {"--nnodes --num[-_]nodes --num[-_]machines", "launch.nodes"},
    {"--nproc[-_]per[-_]node --num[-_]gpus", "launch.per_node"},
    {"-np --np --num[-_]processes", "launch.ranks"},
    {"--config[-_]file --accelerate[-_]config", "launch.config"},
    {"--include", "launch.include"},
    {"-N --nodes", "queue.nodes"},
    {"-n --ntasks", "queue.tasks"},
    {"--ntasks-per-node -npernode --npernode -ppn --ppn", "queue.tasks_per_node"},
    {"-G --gpus", "queue.gpus"},
    {"--gpus-per-node --gres", "queue.gpus_per_node"},
    {"--gpus-per-task", "queue.gpus_per_task"},
});

constexpr std::string_view kOfAccelerate =
    "--use_deepspeed --use_fsdp --zero_stage --offload_*_device --deepspeed_config_file --mixed_precision "
    "--fsdp_*";

/// After `-l`, in PBS, Torque and Grid Engine. Sites of the last name their kinds of nodes.
constexpr auto kResources = std::to_array<Names>({
    {"select nodes node_[fhqo] [fhq]_node rt_*", "queue.nodes"},
    {"ngpus gpus gpu gpu_card", "queue.gpus_per_node"},
    {"mpiprocs ppn", "queue.hosts_per_node"},
});

std::string name_among(std::span<const Names> names, const std::string& word) {
  const auto row =
      std::ranges::find_if(names, [&](const Names& each) { return matches_any(word, each.first); });
  return row != names.end() ? row->second : "";
}

/// The most that Slurm's `1,5,9`, `2-4` or `1-15:4` allows.
std::string most_nodes(const std::string& sizes) {
  const std::string last = sizes.substr(sizes.rfind(',') + 1);
  std::istringstream stream(last);
  int least = 0;
  int most = 0;
  int step = 0;
  char mark = 0;
  if (stream >> least >> mark >> most >> mark >> step && step > 0 && least >= 0 && most >= least)
    return std::to_string(most - (most - least) % step);
  return last.substr(last.find_last_of(":-") + 1);
}

/// The count in a launcher's value. One that makes no sense is left for the reader to refuse.
std::string launcher_count(const std::string& flag, const std::string& name, const std::string& value) {
  if (value.starts_with('-') || !unknown_in(value).empty() || matches_any(name, "*.config *.include"))
    return value;
  if (name == "queue.nodes") return most_nodes(value);
  if (flag == "--gres") return std::to_string(gpus_in_tres(value));
  if (matches_any(value, "all auto gpu")) return "";
  // A list such as `volta:3,kepler:1` adds up.
  if (name.starts_with("queue.gpus") && value.find(',') != std::string::npos)
    return std::to_string(gpus_in_tres("gpu:" + boost::replace_all_copy(value, ",", ",gpu:")));
  return value.substr(value.find_last_of(":-") + 1);  // It ends `h100:8`, and the range `2:4`.
}

/// As in `--gres=gpu:a100:8`, `--constraint=a100` or `-l gpu_model=a100`.
bool read_gpu_type(const std::string& value, const Place& place, SourceSettings& source) {
  const std::optional<std::string> gpu =
      matches_any(value, "*[,|]*") ? std::nullopt : match_gpu(known_start(value), standard_catalogue());
  if (gpu) source.leaves["queue.gpu"] = setting_of(*gpu, place);
  return gpu.has_value();
}

/// The setting that a flag of this program gives; empty if none.
std::string meaning_of(const std::string& flag, const std::string& value, const std::string& program) {
  if (matches_any(program, "qsub #PBS #$ docker")) return "";
  if (program.starts_with("mpi") && flag.size() == 2)
    return flag == "-n" ? "launch.ranks" : flag == "-N" ? "queue.tasks_per_node" : "";
  return flag != "--gres" || matches_any(value, "gpu gpu[:,]* *,gpu *,gpu[:,]*")
             ? name_among(kLauncherFlags, flag)
             : "";
}

/// Such as `select=4:ncpus=64:ngpus=8`.
void read_resources(const std::string& list, const Place& place, SourceSettings& source) {
  Words requests;
  boost::split(requests, list, [](char letter) { return letter == ':' || letter == ','; });
  for (const std::string& request : requests) {
    const std::string value = request.substr(request.find('=') + 1);
    const std::string name = name_among(kResources, request.substr(0, request.find('=')));
    if (!name.empty() && (whole_number(value) || !unknown_in(value).empty())) {
      source.leaves[name] = setting_of(value, place);
    } else {
      read_gpu_type(value, place, source);
    }
  }
}

}  // namespace

bool is_flag(const std::string& word) {
  const std::size_t dashes = word.find_first_not_of('-');
  return dashes != std::string::npos && dashes > 0 &&
         std::isalpha(static_cast<unsigned char>(word[dashes])) != 0;
}

bool sizes_job(const std::string& word) { return !name_among(kLauncherFlags, word).empty(); }

Words separated(const Words& words) {
  Words all;
  for (const std::string& word : words) {
    const std::string known = known_start(word);
    const std::size_t end = is_flag(word) ? known.find_first_of("= ") : std::string::npos;
    if (end != std::string::npos) {
      // The blank keeps a value such as that of `--token=--abc` from passing for a flag.
      const std::string value = word.substr(end + 1);
      all.insert(all.end(), {word.substr(0, end), is_flag(value) ? " " + value : value});
    } else if (word.starts_with("-N") && word.size() > 2) {
      all.insert(all.end(), {"-N", word.substr(2)});
    } else if (!word.empty()) {
      all.push_back(word);
    }
  }
  return all;
}

void read_launcher(const Words& words, const Place& place, SourceSettings& source) {
  std::string program;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (matches_any(words[at], "srun sbatch #SBATCH qsub #PBS #$ docker mpirun mpiexec")) program = words[at];
    if (matches_any(name_of_file(words[at]), "srun mpi* torchrun torch.distributed.* deepspeed accelerate*"))
      source.observe("launch.launcher", name_of_file(words[at]));
    if (!is_flag(words[at])) continue;
    const Place flag{place.file, place.line, known_start(words[at])};
    const std::string value = at + 1 < words.size() ? words[at + 1] : "";
    const std::string name = meaning_of(flag.key, value, program);
    const bool typed =
        matches_any(flag.key, "--gres --gpus* -G --constraint -C") && read_gpu_type(value, flag, source);
    if (flag.key == "-l") {
      read_resources(value, flag, source);
    } else if (flag.key == "-pe" && at + 2 < words.size()) {
      source.leaves["queue.slots"] = setting_of(words[at + 2], flag);
    } else if (matches_any(flag.key, kOfAccelerate)) {
      source.leaves["accelerate." + flag.key.substr(2)] =
          setting_of(flag.key.starts_with("--use") ? "True" : value, flag);
    } else if (!name.empty()) {
      source.leaves[name] = setting_of(launcher_count(flag.key, name, value), flag);
    } else if (!typed && matches_any(flag.key, "--* -[!m]")) {
      source.skip_part(flag.key);  // A short flag may have its value glued on, so only its letter is a name.
    }
  }
}

void read_directives(const std::string& text, Place start, SourceSettings& source) {
  std::istringstream lines(text);
  bool in_body = false;
  for (std::string line; std::getline(lines, line); ++start.line) {
    boost::trim_left(line);
    in_body = in_body || (!line.empty() && !line.starts_with('#'));
    if (!line.starts_with("#SBATCH") && !line.starts_with("#PBS ") && !line.starts_with("#$ -")) continue;
    // Grid Engine reads them anywhere. Those in a here-document are read when that is submitted.
    if (in_body && !line.starts_with("#$")) {
      if (text.find("<<") == std::string::npos)
        source.leave_out_part(line.substr(0, line.find(' ')).substr(0, 7), start,
                              "the batch system reads none after the first command");
      return;
    }
    std::erase(line, '"');
    read_launcher(separated(blank_separated(line.substr(0, line.find('#', 1)))), start, source);
  }
}

std::map<std::string, Words> variables_of_queue(const SourceSettings& source) {
  constexpr auto kVariables =
      std::to_array<Names>({{"SLURM_NNODES SLURM_JOB_NUM_NODES PBS_NUM_NODES NHOSTS", "queue.nodes"},
                            {"SLURM_NTASKS", "queue.tasks"},
                            {"SLURM_NTASKS_PER_NODE", "queue.tasks_per_node"},
                            {"SLURM_GPUS", "queue.gpus"},
                            {"SLURM_GPUS_PER_NODE SLURM_GPUS_ON_NODE", "queue.gpus_per_node"},
                            {"NSLOTS", "queue.slots"}});
  std::map<std::string, Words> variables;
  for (const auto& [names, setting] : kVariables) {
    for (const std::string& name : blank_separated(source.peek(setting).empty() ? "" : names))
      variables[name] = {source.peek(setting)};
  }
  const std::string product = source.peek("queue.nodes") + "*" + source.peek("queue.tasks_per_node");
  if (const auto tasks = calculate(product, [](const std::string& /*name*/) { return ""; }))
    variables.try_emplace("SLURM_NTASKS", Words{std::to_string(*tasks)});
  return variables;
}

std::string file_of_nodes(const SourceSettings& source) {
  constexpr std::int64_t kMostLines = 100'000;
  const std::int64_t nodes =
      std::clamp<std::int64_t>(whole_number(source.peek("queue.nodes")).value_or(0), 0, kMostLines);
  const std::int64_t each =
      std::clamp<std::int64_t>(whole_number(source.peek("queue.hosts_per_node")).value_or(1), 1, kMostLines);
  std::string text;
  for (std::int64_t line = 0; nodes * each < kMostLines && line < nodes * each; ++line)
    text += fmt::format("node{}\n", line / each);
  return text;
}

}  // namespace rehearse::shell
