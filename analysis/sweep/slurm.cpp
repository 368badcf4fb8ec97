#include "analysis/sweep/slurm.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <sstream>

#include "scenarios/files/shell_word.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

namespace fs = std::filesystem;

std::string shell_words(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), shell_word);
  return fmt::format("{}", fmt::join(words, " "));
}

/// Its standard output; empty if it failed. Its errors go to the user's terminal.
std::optional<std::string> output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), pipe))
    text.append(buffer.data(), count);
  return pclose(pipe) == 0 ? std::optional(text) : std::nullopt;
}

/// The most tasks in an array. Slurm's own default holds if the site does not say.
int array_limit() {
  constexpr int kSlurmDefault = 1001;
  const std::string config = output_of("scontrol show config 2>/dev/null").value_or("");
  const auto setting = [&config](const std::string& name, int fallback) {
    const std::size_t start = config.find(name);
    int value = 0;
    return start != std::string::npos &&
                   std::istringstream(config.substr(config.find('=', start) + 1, 12)) >> value
               ? value
               : fallback;
  };
  const int size = setting("MaxArraySize", kSlurmDefault);
  return std::min(size, setting("max_array_tasks", size));
}

int shard_count(const SlurmRequest& request, Notes& notes) {
  constexpr std::int64_t kPointsInAShard = 1000;
  constexpr std::int64_t kMostByDefault = 64;
  const int limit = array_limit();
  if (limit < 1)
    throw InputError({.file = "--slurm"},
                     "this site has no job arrays; submit --shard I/N yourself, and then merge");
  const auto usual =
      static_cast<int>(std::clamp<std::int64_t>(request.points / kPointsInAShard, 2, kMostByDefault));
  const auto wanted =
      static_cast<int>(std::min<std::int64_t>(request.shards.value_or(usual), request.points));
  if (wanted > limit)
    notes.push_back(fmt::format("The site allows {} tasks in an array, so there are {} shards, not {}.",
                                limit, limit, wanted));
  return std::min(wanted, limit);
}

void check_options(const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (!option.starts_with('-') || option.starts_with("--array") || option.starts_with("-a") ||
        option.starts_with("--wrap") || option == "--quiet" || option == "-Q")
      throw InputError({.file = "--sbatch"},
                       fmt::format("got '{}'; expected one option of sbatch other than "
                                   "--array, --wrap or --quiet, such as --sbatch=--time=30",
                                   option));
  }
}

/// Slurm expands `%` anywhere in a log's path, unless that has a backslash. The shards then share one log.
std::string log_pattern(const fs::path& folder, const std::string& name) {
  const std::string start = (folder / name).string();
  if (start.find('\\') != std::string::npos) return boost::replace_all_copy(start, "\\", "\\\\") + ".log";
  return boost::replace_all_copy(start, "%", "%%") + (name == "shard" ? "-%a.log" : ".log");
}

/// Returns the job's id.
std::string submit(const SlurmRequest& request, const fs::path& folder, const std::string& name,
                   const std::string& command, const std::vector<std::string>& own_options) {
  const fs::path script = folder / (name + ".sh");
  OutputFile("--out", script, kScriptSeal, request.rules)
      .write(fmt::format("#!/bin/sh\ncd {} && exec {}\n", shell_word(fs::current_path().string()), command));
  std::vector<std::string> words{"sbatch", "--parsable", "--job-name=rehearse-" + name, "--open-mode=append",
                                 "--output=" + log_pattern(folder, name)};
  words.insert(words.end(), request.options.begin(), request.options.end());
  words.insert(words.end(), own_options.begin(), own_options.end());
  words.push_back(script.string());
  const std::string answer = boost::trim_copy(output_of(shell_words(words)).value_or(""));
  const std::string last_line = answer.substr(answer.rfind('\n') + 1);
  const std::string id = last_line.substr(0, last_line.find(';'));
  return parse_number(id) ? id : "";
}

}  // namespace

SlurmJobs submit_to_slurm(const SlurmRequest& request) {
  check_options(request.options);
  if (!output_of("command -v sbatch"))
    throw InputError({.file = "--slurm"},
                     "there is no sbatch on the path; run this on a login node, or leave --slurm out");
  SlurmJobs jobs{.folder = request.out.string() + ".shards"};
  jobs.shards = shard_count(request, jobs.notes);
  std::error_code ignored;  // Writing the script says why.
  fs::create_directory(jobs.folder, ignored);
  // Before anything is submitted.
  static_cast<void>(OutputFile("--out", jobs.folder / "merge.sh", kScriptSeal, request.rules));
  const std::string overwrite = request.rules.overwrite ? " --overwrite" : "";
  const std::string prefix = shell_word((jobs.folder / fmt::format("of-{}-shard-", jobs.shards)).string());

  jobs.array =
      submit(request, jobs.folder, "shard",
             fmt::format(R"({0} --shard "$SLURM_ARRAY_TASK_ID/{1}" --out {2}"$SLURM_ARRAY_TASK_ID.h5"{3})",
                         shell_words(request.command), jobs.shards, prefix, overwrite),
             {fmt::format("--array=0-{}", jobs.shards - 1)});
  if (jobs.array.empty())
    throw InputError({.file = "--slurm"}, "sbatch refused the array; see its message, and check --sbatch");
  jobs.merge = submit(request, jobs.folder, "merge",
                      fmt::format("{} merge {}*.h5 --out {}{}", shell_word(request.command.front()), prefix,
                                  shell_word(request.out.string()), overwrite),
                      {"--dependency=afterok:" + jobs.array, "--kill-on-invalid-dep=yes"});
  if (jobs.merge.empty()) {
    throw InputError(
        {.file = "--slurm"},
        fmt::format("the shards are job {}, but sbatch refused the merge; when they have ended, run: sh {}",
                    jobs.array, shell_word((jobs.folder / "merge.sh").string())));
  }
  return jobs;
}

}  // namespace rehearse
