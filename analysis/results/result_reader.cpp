#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "analysis/results/hdf5.hpp"
#include "analysis/results/result_file.hpp"
#include "analysis/results/stored_results.hpp"
#include "sim/process/isolation.hpp"
#include "sim/process/packing.hpp"

namespace rehearse {
namespace {

[[noreturn]] void refuse_file(const std::filesystem::path& path, const std::string& problem) {
  throw InputError({.file = path.string()}, problem);
}

[[noreturn]] void refuse_damaged(const std::filesystem::path& path) {
  refuse_file(
      path,
      "the file is truncated or damaged, or another program has changed it; copy it again, or run the "
      "command that made it with --overwrite");
}

SealState checked_seal(const std::filesystem::path& path) {
  std::error_code ignored;
  std::ifstream stream;
  if (std::filesystem::is_regular_file(path, ignored)) stream.open(path, std::ios::binary);
  if (!stream.is_open()) refuse_file(path, "cannot read this file; check the path");
  const SealState seal = seal_state(path, kResultSeal);
  std::string signature(8, '\0');
  if (stream.read(signature.data(), std::ssize(signature)) && signature == "\x89HDF\r\n\x1a\n") return seal;
  if (seal != SealState::absent) refuse_damaged(path);
  refuse_file(path, "this is not a result file; give one that --out wrote");
}

H5::H5File open_results(const std::filesystem::path& path, SealState seal) {
  H5::Exception::dontPrint();
  const H5::H5File file = hdf5::open_file(path, H5F_ACC_RDONLY);
  const bool ours = file.attrExists("format") && hdf5::text_of(file, "format") == hdf5::kFormatName;
  if (!ours && seal == SealState::absent)
    refuse_file(path, "this is another program's HDF5 file, not a result file; give one that --out wrote");
  if (const std::int64_t format = hdf5::number_of(file, "format_version"); format > kResultFormat) {
    refuse_file(path, fmt::format("the file {}has the newer format {}, and this version reads up to {}; "
                                  "upgrade Rehearse",
                                  seal == SealState::broken ? "is damaged, or " : "", format, kResultFormat));
  }
  if (seal == SealState::broken || (seal == SealState::absent && file.attrExists(hdf5::kChecksumAttribute)))
    refuse_damaged(path);
  return file;
}

/// Runs in the child. An empty request asks for the study, and a row's number for its block.
class FileServer {
 public:
  FileServer(std::filesystem::path path, SealState seal) : path_(std::move(path)), seal_(seal) {}

  std::string operator()(const std::string& request) try {
    // A block of a sound file takes some milliseconds, so what takes longer is a loop.
    constexpr Seconds kLongestRead{0.5};
    if (seal_ != SealState::intact) end_process_after_computing(kLongestRead);
    if (!request.empty()) return pack(read_stored_rows(*file_, stored_, std::stoull(request)));
    file_.emplace(open_results(path_, seal_));
    stored_ = read_stored_study(*file_);
    return pack(stored_);
  } catch (const H5::Exception& error) {
    throw SimulationError(error.getDetailMsg());
  }

 private:
  std::filesystem::path path_;
  SealState seal_;
  std::optional<H5::H5File> file_;
  StoredStudy stored_;
};

bool parts_sum_to(const Point& point, std::string_view split, std::string_view whole) {
  std::optional<double> sum;
  for (const Reading& part : point.readings) {
    if (part.info.name.starts_with(split)) sum = sum.value_or(0) + part.value;
  }
  return !sum || !(std::abs(*sum - point.value(whole)) > 1e-12 * point.value(whole));
}

/// True if either is absent.
bool is_at_most(const Point& point, std::string_view low, std::string_view high) {
  return !(point.value(low) > point.value(high) * (1 + 1e-9));
}

/// All that can be asked of a file without a checksum is that its numbers agree with each other.
bool is_consistent(const Point& point, const Study& study, std::size_t row) {
  using Names = std::pair<std::string_view, std::string_view>;
  constexpr auto kPositive =
      std::to_array<std::string_view>({"gpus", "parameters", "step_low_s", "tokens_per_s", "peak_memory_gib",
                                       "step_count", "duration_low_s"});
  constexpr auto kOrdered = std::to_array<Names>({{"step_low_s", "step_s"},
                                                  {"step_s", "step_high_s"},
                                                  {"mean_wait_s", "mean_jct_s"},
                                                  {"mean_wait_s", "max_wait_s"},
                                                  {"p50_wait_s", "p95_wait_s"},
                                                  {"p95_wait_s", "max_wait_s"},
                                                  {"p50_wait_s", "p50_jct_s"},
                                                  {"p50_jct_s", "p95_jct_s"},
                                                  {"p95_jct_s", "makespan_s"},
                                                  {"max_wait_s", "wait_percentiles_s.p100"},
                                                  {"p50_wait_s", "wait_percentiles_s.p50"},
                                                  {"rollouts_trained", "rollouts_generated"},
                                                  {"rollouts_generated", "rollouts_started"}});
  constexpr auto kSums = std::to_array<Names>({{"breakdown_s.", "step_s"},
                                               {"memory_gib.", "peak_memory_gib"},
                                               {"run_s.", "duration_s"},
                                               {"costs_usd.", "cost_usd"},
                                               {"energies_kwh.", "energy_kwh"}});
  if (point.index != study.shard.point_at(row)) return false;
  if (point.status == Status::invalid || point.status == Status::error) return point.readings.empty();
  return point.value("fits") == (point.status == Status::ok ? 1 : 0) &&
         std::ranges::none_of(kPositive, [&](std::string_view name) { return point.value(name) <= 0; }) &&
         std::ranges::all_of(kOrdered,
                             [&](Names names) { return is_at_most(point, names.first, names.second); }) &&
         std::ranges::all_of(kSums,
                             [&](Names names) { return parts_sum_to(point, names.first, names.second); });
}

}  // namespace

// HDF5 trusts what it reads, so a child does the reading, and its crash or hang is only a refusal.
struct ResultReader::Internals {
  Internals(const std::filesystem::path& named, SealState seal)
      : path(named), server(FileServer(named, seal)), stored(ask<StoredStudy>("")) {}

  template <class Answer>
  Answer ask(const std::string& request) try {
    return unpack<Answer>(server.call(request));
  } catch (const SimulationError&) {
    refuse_damaged(path);
  }

  std::filesystem::path path;
  ChildServer server;
  StoredStudy stored;
  StoredRows block;
};

// A file without a checksum is read through first, so that no command acts on its sound part.
ResultReader::ResultReader(const std::filesystem::path& path) {
  const SealState seal = checked_seal(path);
  state_ = std::make_unique<Internals>(path, seal);
  if (seal == SealState::intact) return;
  if (study().points < 0 || rows() != study().shard.rows_of(study().points)) refuse_damaged(path);
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!is_consistent(point(row), study(), row)) refuse_damaged(path);
  }
}

ResultReader::ResultReader(ResultReader&& other) noexcept = default;
ResultReader& ResultReader::operator=(ResultReader&& other) noexcept = default;
ResultReader::~ResultReader() = default;

const Study& ResultReader::study() const { return state_->stored.study; }
std::size_t ResultReader::rows() const { return state_->stored.rows; }
const std::vector<Reading>& ResultReader::columns() const { return state_->stored.columns; }

Point ResultReader::point(std::size_t row) {
  StoredRows& block = state_->block;
  if (row < block.first || row >= block.first + block.points.size())
    block = state_->ask<StoredRows>(std::to_string(row));
  Point point = block.points.at(row - block.first);
  for (std::size_t column = 0; column < columns().size(); ++column) {
    const double value = block.values[column][row - block.first];
    if (!std::isnan(value)) point.readings.emplace_back(columns()[column]).value = value;
  }
  return point;
}

}  // namespace rehearse
