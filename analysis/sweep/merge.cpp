#include <fmt/format.h>

#include <map>

#include "analysis/sweep/journal.hpp"
#include "analysis/sweep/replacing.hpp"
#include "analysis/sweep/sweep.hpp"

namespace rehearse {
namespace {

struct ShardFile {
  std::string path;
  Study study;
};

void check_belongs(const ShardFile& file, const ShardFile& first) {
  const auto refuse_file = [&file](const std::string& problem) {
    throw InputError({.file = file.path}, problem);
  };
  if (file.study.kind != "sweep")
    refuse_file(
        fmt::format("this is the result of {}; only the shards of a sweep can be merged", file.study.kind));
  if (file.study.fingerprint != first.study.fingerprint || file.study.points != first.study.points) {
    refuse_file(fmt::format(
        "this shard is of another study than {}: the scenario, its files and programs, the axes or the "
        "version differ; run it again with the same command",
        first.path));
  }
  if (file.study.shard.count != first.study.shard.count) {
    refuse_file(fmt::format("this is one of {} shards, and {} is one of {}; give the shards of one split",
                            file.study.shard.count, first.path, first.study.shard.count));
  }
}

std::map<int, ShardFile> shards_by_index(const std::vector<std::string>& paths) {
  std::map<int, ShardFile> shards;
  for (const std::string& path : paths) {
    const ShardFile file{path, ResultReader(path).study()};
    check_belongs(file, shards.empty() ? file : shards.begin()->second);
    const auto [entry, is_new] = shards.try_emplace(file.study.shard.index, file);
    if (!is_new)
      throw InputError({.file = path}, fmt::format("shard {} is repeated: {} has it too; give each once",
                                                   entry->first, entry->second.path));
  }
  const int count = shards.begin()->second.study.shard.count;
  std::vector<int> missing;
  for (int index = 0; index < count && missing.size() < 20; ++index) {
    if (!shards.contains(index)) missing.push_back(index);
  }
  if (missing.empty()) return shards;
  throw InputError(
      {.file = paths.front()},
      fmt::format("{} of the {} shards are missing: {}; add their files, or run --shard {}/{}",
                  count - std::ssize(shards), count, fmt::join(missing, ", "), missing.front(), count));
}

}  // namespace

// The points go through a journal, so that only one shard is open at a time, however many there are.
Study merge(const std::vector<std::string>& shards, const OutputFile& out) {
  const std::map<int, ShardFile> files = shards_by_index(shards);
  Study study = files.begin()->second.study;
  study.shard = {};
  earlier_results(out, study);
  const auto rows = static_cast<std::size_t>(study.points);
  Journal journal(out, without_programs(study.fingerprint) + " merge", study.fingerprint, rows);
  for (const auto& [index, file] : files) {
    ResultReader reader(file.path);
    for (std::size_t row = 0; row < reader.rows(); ++row)
      journal.add(row * files.size() + index, reader.point(row), row == 0 ? file.study.notes : Notes());
  }
  study.notes = journal.notes();
  study =
      write_sweep(out, std::move(study), rows, [&journal](std::size_t row) { return journal.point(row); });
  journal.discard();
  return study;
}

}  // namespace rehearse
