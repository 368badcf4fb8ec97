#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/output/output_file.hpp"
#include "analysis/results/study.hpp"

namespace rehearse {

/// The finished points of a sweep, appended to a file as lines of JSON, each after its checksum. However its
/// writer ends, all whole lines stay good. Holding the journal is what makes a process the one writer of its
/// result file.
class Journal {
 public:
  /// Where the journal of a result file is.
  static std::filesystem::path path_for(const std::filesystem::path& results);

  /// Opens or makes the journal of `out`, and refuses it while another process has it. `identity` tells
  /// studies apart; another study's journal is refused, unless `out` overwrites. That of another `revision`
  /// of the same study starts afresh.
  Journal(const OutputFile& out, const std::string& identity, const std::string& revision, std::size_t rows);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// A point that crashed or timed out is not finished, and is tried again by the next writer.
  [[nodiscard]] bool is_finished(std::size_t row) const { return finished_[row]; }
  [[nodiscard]] std::size_t finished() const;

  void add(std::size_t row, const Point& point, const Notes& notes);

  [[nodiscard]] Point point(std::size_t row) const;
  [[nodiscard]] Notes notes() const { return {notes_.begin(), notes_.end()}; }

  /// Once the result file has all its points. A journal without points goes by itself.
  void discard() { worth_keeping_ = false; }

 private:
  struct Extent {
    std::int64_t offset = 0;
    std::uint32_t size = 0;
  };

  void lock();
  void replay(const std::string& revision, bool overwrite);
  void take_line(const std::string& line);
  void append(const std::string& line);
  std::size_t column_of(const Reading& reading);
  [[noreturn]] void fail(const std::string& what) const;

  std::filesystem::path path_;
  std::string header_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  bool worth_keeping_ = false;
  std::chrono::steady_clock::time_point synced_ = std::chrono::steady_clock::now();
  std::vector<Extent> lines_;  // By row.
  std::vector<bool> finished_;
  std::vector<Reading> columns_;
  std::map<std::pair<std::string, bool>, std::size_t> places_;
  std::set<std::string> notes_;
};

}  // namespace rehearse
