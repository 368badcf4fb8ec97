#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <set>
#include <sstream>

#include "platforms/cluster.hpp"
#include "scenarios/files/dates.hpp"
#include "scenarios/readers/jobs/job_trace.hpp"

// sacct quotes nothing, so a bar or a line break in a job's name or command looks like the end of a field or
// a record. A record is therefore as many lines as give enough fields, and extra bars go to whichever fields
// of free text let the typed ones make sense.

namespace rehearse {
namespace {

using Fields = std::vector<std::string>;

enum class FieldType : std::uint8_t { other, free_text, date, time, count, state };

/// What XDMoD has sacct print, without a header.
constexpr const char* kXdmodHeader =
    "jobid|jobidraw|cluster|partition|qos|account|group|gid|user|uid|submit|eligible|start|end|elapsed|"
    "exitcode|state|"
    "nnodes|ncpus|reqcpus|reqmem|reqtres|alloctres|timelimit|nodelist|jobname";

Fields fields_of(const std::string& text, char separator = '|') {
  Fields fields;
  boost::split(fields, text, [separator](char letter) { return letter == separator; });
  return fields;
}

FieldType type_of(const std::string& column) {
  const auto among = [&column](const char* names) {
    return std::ranges::count(fields_of(names), column) > 0;
  };
  if (among("jobname|submitline|constraints|comment|admincomment|systemcomment|workdir|extra|stdout|stderr|"
            "stdin|licenses"))
    return FieldType::free_text;
  if (among("submit|eligible|start|end")) return FieldType::date;
  if (among("elapsed|timelimit|suspended|cputime")) return FieldType::time;
  if (among("nnodes|ncpus|alloccpus|reqcpus|elapsedraw|jobid|jobidraw")) return FieldType::count;
  return column == "state" ? FieldType::state : FieldType::other;
}

/// SLURM_TIME_FORMAT may give any order.
bool is_date(const std::string& text) {
  return DateParser().parse(text) || std::ranges::any_of(kDateOrders, [&text](DateOrder order) {
           return DateParser(order).parse(text).has_value();
         });
}

bool suits(FieldType type, const std::string& text) {
  const bool is_word = !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0;
  const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  switch (type) {
    case FieldType::date:
      return text.empty() || text == "Unknown" || text == "None" || is_number || is_date(text);
    case FieldType::time:
      return text.empty() || is_word || parse_clock_time(text, ClockFormat::minutes_seconds);
    case FieldType::count:
      return text.find_first_of("0123456789") == 0;
    case FieldType::state:
      return is_word;
    default:
      return text.find('\n') == std::string::npos || type == FieldType::free_text;
  }
}

class Aligner {
 public:
  Aligner(const std::vector<FieldType>& types, const Fields& pieces) : types_(types), pieces_(pieces) {}

  /// Fills `fields` from this column on.
  bool align(std::size_t column, std::size_t piece, Fields& fields) {
    if (column == types_.size()) return piece == pieces_.size();
    if (dead_ends_.contains({column, piece})) return false;
    const std::size_t extra = pieces_.size() - piece - (types_.size() - column);
    fields[column] = pieces_[piece];
    if (types_[column] != FieldType::free_text) boost::trim(fields[column]);
    for (std::size_t taken = 0; taken <= (types_[column] == FieldType::free_text ? extra : 0); ++taken) {
      if (taken > 0) fields[column] += "|" + pieces_[piece + taken];
      if (suits(types_[column], fields[column]) && align(column + 1, piece + taken + 1, fields)) return true;
    }
    dead_ends_.emplace(column, piece);
    return false;
  }

 private:
  const std::vector<FieldType>& types_;
  const Fields& pieces_;
  std::set<std::pair<std::size_t, std::size_t>> dead_ends_;
};

/// Empty unless this is the header of sacct, or a record of XDMoD's.
Fields columns_for(const std::string& line, bool& is_header) {
  Fields columns = fields_of(line);
  Fields xdmod = fields_of(kXdmodHeader);
  is_header = columns.size() < xdmod.size() || !is_date(columns[10]);
  if (!is_header) return xdmod;
  std::ranges::transform(columns, columns.begin(), DataTable::column_name);
  const bool has_id = std::ranges::count(columns, "jobid") + std::ranges::count(columns, "jobidraw") > 0;
  // A table of the user's may have bars and a JobID too, but sacct has none of these.
  const bool foreign = std::ranges::any_of(columns, [](const std::string& name) {
    return name.find("gpu") != std::string::npos || name.starts_with("duration") || name.ends_with("_time");
  });
  return has_id && !foreign && columns.size() > 1 ? columns : Fields();
}

/// Without free text there is nothing to align, and a bad cell is left for its reader to name.
bool read_record(const std::vector<FieldType>& types, const Fields& pieces, Fields& fields) {
  if (Aligner(types, pieces).align(0, 0, fields)) return true;
  if (pieces.size() != types.size() || std::ranges::count(types, FieldType::free_text) > 0) return false;
  std::ranges::transform(pieces, fields.begin(),
                         [](const std::string& piece) { return boost::trim_copy(piece); });
  return true;
}

}  // namespace

std::optional<DataTable> sacct_table(const std::string& text, const std::string& file, int& unreadable) {
  constexpr int kMostTitleRows = 50;
  constexpr std::size_t kMostLines = 1000;
  constexpr std::size_t kMostExtraBars = 200;
  std::istringstream lines(text);
  Fields columns;
  std::vector<FieldType> types;
  std::vector<DataTable::Row> rows;
  std::deque<std::string> pending;
  std::size_t bars = 0;
  int number = 0;
  for (std::string line; std::getline(lines, line) && (!columns.empty() || number < kMostTitleRows);) {
    ++number;
    bool is_header = false;
    if (columns.empty()) {
      columns = columns_for(line, is_header);
      std::ranges::transform(columns, std::back_inserter(types), type_of);
    }
    if (is_header || (pending.empty() && line.find('|') == std::string::npos)) continue;
    bars += std::ranges::count(pending.emplace_back(std::move(line)), '|');
    while (!pending.empty() && (bars + 1 >= columns.size() || pending.size() > kMostLines)) {
      const bool plausible = bars + 1 >= columns.size() && bars < columns.size() + kMostExtraBars;
      DataTable::Row row{number + 1 - static_cast<int>(pending.size()), Fields(columns.size())};
      if (plausible &&
          read_record(types, fields_of(fmt::format("{}", fmt::join(pending, "\n"))), row.cells)) {
        rows.push_back(std::move(row));
        pending.clear();
        bars = 0;
      } else {
        ++unreadable;
        bars -= std::ranges::count(pending.front(), '|');
        pending.pop_front();
      }
    }
  }
  unreadable += pending.empty() ? 0 : 1;
  return columns.empty() ? std::nullopt : std::optional(DataTable(file, columns, std::move(rows)));
}

// Slurm lists a typed count beside the total, so the total wins.
int gpus_in_tres(std::string_view tres) {
  std::optional<int> total;
  int typed = 0;
  for (std::string item : fields_of(std::string(tres), ',')) {
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.erase(0, 5);
    item = item.substr(0, item.find('('));
    if (item != "gpu" && !item.starts_with("gpu=") && !item.starts_with("gpu:")) continue;
    const std::size_t last = item.find_last_of("=:");
    int count = 1;
    // A type may start with a digit, as `2080ti` does.
    if (item.find_first_not_of("0123456789", last + 1) == std::string::npos)
      std::from_chars(item.data() + last + 1, item.data() + item.size(), count);
    count = std::clamp(count, 0, kMostGpus);
    if (item.starts_with("gpu=")) total = count;
    typed = std::min(typed + count, kMostGpus);
  }
  return total.value_or(typed);
}

}  // namespace rehearse
