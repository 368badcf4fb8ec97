#include <boost/algorithm/string/join.hpp>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <span>
#include <sstream>
#include <utility>

#include "scenarios/importers/nccl_tests/nccl_tests.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse::nccl_tests {
namespace {

using Words = std::vector<std::string>;
using Cells = std::span<const std::string>;

/// MPI tags each write, so a row may have several tags.
Words words_of_line(std::string line) {
  constexpr std::string_view kTag = "<stdout>:";
  for (std::size_t tag = line.find(kTag); tag != std::string::npos; tag = line.find(kTag, tag)) {
    const std::size_t end = tag + kTag.size();
    tag = line.find_last_of("[ ", tag) == std::string::npos ? 0 : line.find_last_of("[ ", tag);
    line.replace(tag, end - tag, " ");
  }
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_digits(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

/// The words after `word`, or none.
Cells after(Cells words, std::string_view word) {
  const auto found = std::ranges::find(words, word);
  return found == words.end() ? Cells() : Cells(found + 1, words.end());
}

/// Where a table has what, from its header.
struct Columns {
  explicit Columns(Cells header)
      : has_reduction(!after(header, "redop").empty()),
        has_root(!after(header, "root").empty()),
        cpu_time(!after(header, "cputime").empty()),
        half(after(header, "algbw").size() - after(after(header, "algbw"), "algbw").size()) {}

  bool has_reduction;
  bool has_root;
  bool cpu_time;     // In place of the collective's own time.
  std::size_t half;  // From a column out of place to the same in place.
};

class SweepReader {
 public:
  explicit SweepReader(const std::string& file) : file_(file) {}

  /// Launchers put a rank or a timestamp before each line, so nothing counts from its start.
  void read(const Words& words, int line) {
    const Cells comment = after(words, "#");
    if (comment.size() >= 4 && comment[0] == "Collective") return read_name(comment);
    if (comment.size() >= 2 && comment[0] == "Rank") return read_rank(comment, line);
    if (comment.size() >= 2 && comment[0] == "size") return read_header(comment, line);
    const auto program = std::ranges::find_if(
        words, [](const std::string& word) { return word.find("_perf") != std::string::npos; });
    if (program != words.end()) {
      command_ = *program;
    } else if (columns_ && comment.empty()) {
      read_row(words);
    }
  }

  std::vector<Sweep> sweeps() && {
    std::erase_if(sweeps_, [](const Sweep& sweep) { return sweep.points.empty(); });
    return std::move(sweeps_);
  }

 private:
  void read_name(Cells comment) {
    if (comment[2] == "starting:") program_ = comment[3];
    if (comment[2] == "concluded:" && columns_) sweeps_.back().program = comment[3];
    columns_.reset();
  }

  // `Rank  0 Group  0 Pid  77184 on node00 device  0 [0x10] NVIDIA A100-SXM4-40GB`
  void read_rank(Cells comment, int line) {
    const Cells place = after(comment, "on");
    if (place.size() < 5) return;
    if (comment[1] == "0") ranks_.clear();
    const Cells group = after(comment, "Group");
    ranks_.push_back({line, group.empty() ? "" : group.front(), place[0], place[2] + " " + place[3],
                      boost::join(Words(place.begin() + 4, place.end()), " ")});
    columns_.reset();
  }

  void read_header(Cells comment, int line) {
    columns_.emplace(comment);
    sweeps_.push_back({.place = {file_, line},
                       .program = std::exchange(program_, ""),
                       .command = std::exchange(command_, ""),
                       .ranks = ranks_});
  }

  // `size count type [redop] [root]`, and then `time algbw busbw #wrong` out of place and in place.
  void read_row(Cells words) {
    const auto starts_row = [](Cells cells) {
      return is_digits(cells[0]) && is_digits(cells[1]) &&
             std::islower(static_cast<unsigned char>(cells[2].front())) != 0;
    };
    while (words.size() >= 6 && !starts_row(words)) words = words.subspan(1);
    if (words.size() < 6) return;
    const bool names_reduction = columns_->has_reduction && !parse_number(words[3]);
    const Cells timings = words.subspan(3 + (names_reduction ? 1 : 0) + (columns_->has_root ? 1 : 0));
    const auto number = [&timings](std::size_t at) {
      return at < timings.size() ? parse_number(timings[at]) : std::nullopt;
    };
    const Bytes size(parse_number(words[0]).value_or(0));
    if (size == Bytes() || number(0).value_or(0) <= 0 || !number(1) || !number(2)) return;
    // The bandwidth is also more exact than a time such as 1.2e+07.
    const bool by_bandwidth =
        *number(1) >= 1 && (columns_->cpu_time || timings[0].find('e') != std::string::npos);
    if (columns_->cpu_time && !by_bandwidth) return;

    Sweep& sweep = sweeps_.back();
    if (columns_->has_reduction) sweep.reduction = Reduction::blank;
    if (names_reduction) sweep.reduction = words[3] == "none" ? Reduction::none : Reduction::named;
    sweep.rooted = columns_->has_root && is_digits(words[names_reduction ? 4 : 3]);
    sweep.checked = number(3) && timings.size() > columns_->half + 3;
    sweep.checked_in_place = number(columns_->half + 3).has_value();
    sweep.points.push_back(
        {size, by_bandwidth ? size / (*number(1) * kGBps) : *number(0) * kMicrosecond, *number(2) * kGBps});
  }

  const std::string& file_;
  std::string program_;
  std::string command_;
  std::vector<Rank> ranks_;
  std::optional<Columns> columns_;  // Of the table that is being read.
  std::vector<Sweep> sweeps_;
};

}  // namespace

std::vector<Sweep> sweeps_of(const std::string& text, const std::string& file) {
  SweepReader reader(file);
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) reader.read(words_of_line(line), ++number);
  return std::move(reader).sweeps();
}

}  // namespace rehearse::nccl_tests
