#include "analysis/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "analysis/output/checksum.hpp"
#include "sim/process/partial_io.hpp"

namespace rehearse {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kSignature = "rehearse-journal ";

std::string line_of(const Json& json) {
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  return checksum_of_text(text) + " " + text;
}

std::string_view json_in(std::string_view line) {
  return line.substr(std::min(line.size(), kChecksumDigits + 1));
}

bool is_intact(std::string_view line) { return line.starts_with(checksum_of_text(json_in(line)) + " "); }

/// Adds notes to a set that keeps the same few hundred, in whatever order they come.
void keep_notes(const Notes& notes, std::set<std::string>& kept) {
  constexpr std::size_t kMost = 300;
  kept.insert(notes.begin(), notes.end());
  while (kept.size() > kMost) kept.erase(std::prev(kept.end()));
}

}  // namespace

std::filesystem::path Journal::path_for(const std::filesystem::path& results) {
  return results.string() + ".journal";
}

Journal::Journal(const OutputFile& out, const std::string& identity, const std::string& revision,
                 std::size_t rows)
    : path_(path_for(out.path())),
      header_(fmt::format("{}2 {}", kSignature, identity)),
      lines_(rows),
      finished_(rows) {
  try {
    lock();
    replay("revision " + revision, out.overwrites());
    copy_permissions(out.path(), descriptor_);
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

// It is removed while it is still locked, so a writer that opened it meanwhile can tell.
Journal::~Journal() {
  if (!worth_keeping_) unlink(path_.c_str());
  close(descriptor_);
}

void Journal::fail(const std::string& what) const {
  throw InputError({.file = path_.string()},
                   fmt::format("cannot {}: {}; mend that, and the same command goes on from here", what,
                               std::strerror(errno)));
}

void Journal::lock() {
  for (struct stat status{}; status.st_nlink == 0;) {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail("open it");
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw InputError({.file = path_.string()},
                       "another sweep is writing this study; wait for it, or choose another --out");
    if (fstat(descriptor_, &status) != 0) fail("open it");
  }
}

// The first line that is cut off or garbled ends the journal.
void Journal::replay(const std::string& revision, bool overwrite) {
  std::ifstream file(path_, std::ios::binary);
  std::string line;
  const bool whole_header = std::getline(file, line) && !file.eof();
  const bool ours = whole_header ? line == header_ : header_.starts_with(line);
  if (!ours && !overwrite) {
    throw InputError(
        {.file = path_.string()},
        fmt::format("this is {}; choose another --out, or add --overwrite to lose it",
                    line.starts_with(kSignature) ? "the unfinished work of another study, or another shard"
                                                 : "not a journal"));
  }
  if (ours && whole_header && !overwrite && std::getline(file, line) && !file.eof() && line == revision) {
    size_ = file.tellg();
    for (; std::getline(file, line) && !file.eof() && is_intact(line); size_ += std::ssize(line) + 1)
      take_line(line);
  }
  if (ftruncate(descriptor_, size_) != 0) fail("write it");
  if (size_ == 0) append(header_ + "\n" + revision);
}

void Journal::take_line(const std::string& line) {
  const Json json = Json::parse(json_in(line));
  if (json.at(0) == "note") return keep_notes({json.at(1).get<std::string>()}, notes_);
  if (json.at(0) == "column") {
    const Reading column{{json.at(1), json.at(2), json.at(3)}, json.at(4), 0, json.at(5)};
    places_[{column.info.name, column.minor}] = columns_.size();
    return columns_.push_back(column);
  }
  const std::size_t row = json.at(1);
  lines_.at(row) = {size_, static_cast<std::uint32_t>(line.size())};
  finished_[row] = json.at(2).get<Status>() != Status::error;
  worth_keeping_ = true;
}

// Other processes see a write at once. Syncing guards against a power cut, and is too slow for every point.
void Journal::append(const std::string& line) {
  const std::string whole = line + "\n";
  const auto write_part = [&](std::size_t offset, std::size_t count) {
    return pwrite(descriptor_, whole.data() + offset, count, size_ + static_cast<std::int64_t>(offset));
  };
  if (!move_all(whole.size(), write_part)) fail("write it");
  size_ += std::ssize(whole);
  const auto now = std::chrono::steady_clock::now();
  if (now - synced_ < std::chrono::seconds(5)) return;
  if (fdatasync(descriptor_) != 0) fail("write it");
  synced_ = now;
}

std::size_t Journal::column_of(const Reading& reading) {
  const auto [place, is_new] = places_.try_emplace({reading.info.name, reading.minor}, columns_.size());
  if (!is_new) return place->second;
  columns_.push_back(reading);
  append(line_of(
      {"column", reading.info.name, reading.info.label, reading.info.unit, reading.split, reading.minor}));
  return place->second;
}

void Journal::add(std::size_t row, const Point& point, const Notes& notes) {
  for (const std::string& note : notes) {
    if (!notes_.contains(note)) append(line_of(Json::array({"note", note})));
  }
  keep_notes(notes, notes_);
  Json varied = Json::array();
  for (const Cell& cell : point.varied)
    std::visit([&varied](const auto& value) { varied.push_back(value); }, cell);
  Json values = Json::array();
  for (const Reading& reading : point.readings) {
    values.push_back(column_of(reading));
    values.push_back(reading.value);
  }
  const std::string line = line_of({"point", row, point.status, point.reason, values, point.index, varied});
  const Extent extent{size_, static_cast<std::uint32_t>(line.size())};
  append(line);
  lines_[row] = extent;
  finished_[row] = point.status != Status::error;
  worth_keeping_ = true;
}

std::size_t Journal::finished() const { return std::count(finished_.begin(), finished_.end(), true); }

Point Journal::point(std::size_t row) const {
  std::string line(lines_[row].size, '\0');
  const auto read_part = [&](std::size_t offset, std::size_t count) {
    return pread(descriptor_, line.data() + offset, count,
                 lines_[row].offset + static_cast<std::int64_t>(offset));
  };
  if (!move_all(line.size(), read_part)) fail("read it");
  if (!is_intact(line))
    throw InputError({.file = path_.string()}, "it was damaged during the sweep; the same command goes on");
  const Json json = Json::parse(json_in(line));
  Point point{.index = json.at(5), .status = json.at(2), .reason = json.at(3)};
  for (const Json& cell : json.at(6))
    point.varied.push_back(cell.is_number() ? Cell(cell.get<double>()) : Cell(cell.get<std::string>()));
  const Json& values = json.at(4);
  for (std::size_t at = 0; at + 1 < values.size(); at += 2) {
    if (values[at + 1].is_number())
      point.readings.emplace_back(columns_.at(values[at])).value = values[at + 1];
  }
  return point;
}

}  // namespace rehearse
