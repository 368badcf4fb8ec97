#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "scenarios/readers/jobs/job_trace.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

/// The format's fields, counted from 0.
enum class SwfField : std::uint8_t {
  job,
  submit,
  wait,
  run,
  allocated,
  cpu_time,
  memory,
  requested,
  requested_time,
  requested_memory,
  status,
  user,
  group,
  application,
  queue,
  partition,
  preceding_job,
  think_time
};
constexpr std::size_t kSwfFields = 18;

std::vector<std::string> words_of(const std::string& line) {
  std::vector<std::string> words;
  words.reserve(kSwfFields);
  for (std::size_t at = line.find_first_not_of(" \t"); at != std::string::npos;) {
    const std::size_t end = line.find_first_of(" \t", at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(" \t", end);
  }
  return words;
}

// A job's size is the processors that it asked for, as other simulators have it. Memory is in KiB for each.
std::vector<std::string> cells_of(std::vector<std::string> words) {
  using enum SwfField;
  for (std::string& word : words) {
    if (word.front() == '-') word.clear();
  }
  const auto at = [&words](SwfField field) -> const std::string& {
    return words[static_cast<std::size_t>(field)];
  };
  const std::string& size = at(requested).empty() || at(requested) == "0" ? at(allocated) : at(requested);
  const auto total = [&](SwfField field) {
    return at(field).empty()
               ? ""
               : fmt::format("{} KiB", parse_number(at(field)).value_or(0) * parse_number(size).value_or(0));
  };
  return {at(job),  at(submit),         at(wait),      at(run),
          size,     at(requested_time), total(memory), total(requested_memory),
          at(user), at(application),    at(queue),     at(partition)};
}

/// A job that was swapped out has a record for each part, with the status 2, 3 or 4. The parts count only
/// where no record sums them up, and then as one job.
std::vector<DataTable::Row> jobs_of(std::vector<DataTable::Row> records, const std::string& file) {
  const auto at = [](auto& record, SwfField field) -> auto& {
    return record.cells[static_cast<std::size_t>(field)];
  };
  const auto is_part = [&](const DataTable::Row& record) {
    const std::string& status = at(record, SwfField::status);
    return status == "2" || status == "3" || status == "4";
  };
  if (std::ranges::none_of(records, is_part)) return records;
  std::set<std::string> summed_up;
  for (const DataTable::Row& record : records) {
    if (!is_part(record)) summed_up.insert(at(record, SwfField::job));
  }
  const auto run_time = [&](const DataTable::Row& record) {
    const Node cell = Node::scalar(at(record, SwfField::run), {file, record.line, "duration"});
    return std::max(0.0, codec::Number{-1, 1e12}.read(cell));
  };
  std::vector<DataTable::Row> jobs;
  std::map<std::string, std::size_t> first_parts;
  for (DataTable::Row& record : records) {
    if (is_part(record)) {
      if (summed_up.contains(at(record, SwfField::job))) continue;
      const auto [first, is_first] = first_parts.try_emplace(at(record, SwfField::job), jobs.size());
      if (!is_first) {
        DataTable::Row& job = jobs[first->second];
        at(job, SwfField::run) = fmt::format("{}", run_time(job) + run_time(record));
        continue;
      }
    }
    jobs.push_back(std::move(record));
  }
  return jobs;
}

}  // namespace

std::optional<DataTable> swf_table(const std::string& text, const std::string& file) {
  std::vector<DataTable::Row> rows;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::vector<std::string> words = words_of(line);
    if (words.empty() || words.front().starts_with(';')) continue;
    const auto is_number = [](const std::string& word) { return parse_number(word).has_value(); };
    if (rows.empty() && (words.size() < kSwfFields || !std::ranges::all_of(words, is_number)))
      return std::nullopt;
    if (words.size() < kSwfFields)
      throw InputError(
          {file, number},
          fmt::format("the row has {} fields, and the Standard Workload Format {}; complete or remove it",
                      words.size(), kSwfFields));
    rows.push_back({number, std::move(words)});
  }
  if (rows.empty()) return std::nullopt;
  rows = jobs_of(std::move(rows), file);
  for (DataTable::Row& row : rows) row.cells = cells_of(std::move(row.cells));
  return DataTable(file,
                   {"job_id", "submit", "wait", "duration", "gpus", "requested_time", "memory",
                    "requested_memory", "user", "class", "qos", "partition"},
                   std::move(rows));
}

}  // namespace rehearse
