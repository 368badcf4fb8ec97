#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "analysis/results/hdf5.hpp"
#include "analysis/results/result_file.hpp"
#include "sim/codecs.hpp"

namespace rehearse {
namespace {

using Texts = std::vector<std::string>;
using Numbers = std::vector<double>;

[[noreturn]] void refuse_file(const std::filesystem::path& path, const std::string& problem) {
  throw InputError({.file = path.string()}, problem);
}

[[noreturn]] void refuse_damaged(const std::filesystem::path& path) {
  refuse_file(
      path,
      "the file is truncated or damaged; copy it again, or run the command that made it with --overwrite");
}

H5::H5File open(const std::filesystem::path& path) {
  H5::Exception::dontPrint();
  std::string signature(8, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream || !std::filesystem::is_regular_file(path))
    refuse_file(path, "cannot read this file; check the path");
  if (!stream.read(signature.data(), std::ssize(signature)) || signature != "\x89HDF\r\n\x1a\n")
    refuse_file(path, "this is not a result file; give one that --out wrote");
  const H5::H5File file = hdf5::open_file(path, H5F_ACC_RDONLY);
  if (!file.attrExists("format") || hdf5::text_of(file, "format") != hdf5::kFormatName)
    refuse_file(path, "this is another program's HDF5 file, not a result file; give one that --out wrote");
  if (const std::int64_t format = hdf5::number_of(file, "format_version"); format > kResultFormat) {
    refuse_file(
        path,
        fmt::format("the file has the newer format {}, and this version reads up to {}; upgrade Rehearse",
                    format, kResultFormat));
  }
  return file;
}

/// Of what is read whole. A damaged size must not be allocated.
std::size_t small_size_of(const H5::DataSet& column) {
  constexpr std::size_t kMost = 1 << 24;
  if (hdf5::size_of(column) > kMost) throw H5::DataSetIException("read", "too large");
  return hdf5::size_of(column);
}

Texts texts_at(const H5::H5File& file, const std::string& path) {
  const H5::DataSet column = file.openDataSet(path);
  return hdf5::read_texts(column, 0, small_size_of(column));
}

Numbers numbers_at(const H5::H5File& file, const std::string& path, std::size_t count) {
  return hdf5::read_numbers(file.openDataSet(path), 0, count);
}

/// Throws `std::out_of_range` if there is no such name.
template <class Enum>
Enum enumerator_named(const std::string& name) {
  const auto& names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::out_of_range(name);
  return static_cast<Enum>(found - names.begin());
}

MetricInfo info_of(const H5::DataSet& column, const std::string& name) {
  return {name, hdf5::text_of(column, "label"), enumerator_named<Unit>(hdf5::text_of(column, "quantity"))};
}

Table table_at(const H5::H5File& file, const std::string& name) {
  const std::string path = "tables/" + name + "/";
  const H5::DataSet names = file.openDataSet(path + "columns");
  Table table{
      .name = name, .label = hdf5::text_of(names, "label"), .minor = hdf5::number_of(names, "minor") != 0};
  for (const std::string& column_name : texts_at(file, path + "columns")) {
    const H5::DataSet column = file.openDataSet(path + column_name);
    if (table.columns.empty()) table.rows.resize(small_size_of(column));
    table.columns.push_back(info_of(column, column_name));
    const Numbers values = hdf5::read_numbers(column, 0, table.rows.size());
    for (std::size_t row = 0; row < values.size(); ++row) table.rows[row].push_back(values[row]);
  }
  if (file.nameExists(path + "name"))
    table.row_names = hdf5::read_texts(file.openDataSet(path + "name"), 0, table.rows.size());
  return table;
}

std::vector<Track> timeline_of(const H5::H5File& file) {
  if (!file.nameExists("timeline")) return {};
  std::vector<Track> tracks;
  const Texts groups = texts_at(file, "timeline/groups");
  for (const std::string& name : texts_at(file, "timeline/tracks"))
    tracks.push_back({groups.at(tracks.size()), name, {}});
  const Texts names = texts_at(file, "timeline/name");
  const Numbers owners = numbers_at(file, "timeline/track", names.size());
  const Numbers starts = numbers_at(file, "timeline/start_s", names.size());
  const Numbers ends = numbers_at(file, "timeline/end_s", names.size());
  for (std::size_t at = 0; at < names.size(); ++at)
    tracks.at(std::llround(owners[at]))
        .intervals.push_back({names[at], Seconds(starts[at]), Seconds(ends[at])});
  return tracks;
}

Study study_of(const H5::H5File& file) {
  Study study{.kind = hdf5::text_of(file, "kind"),
              .title = hdf5::text_of(file, "title"),
              .varied = texts_at(file, "varied"),
              .findings = texts_at(file, "findings"),
              .notes = texts_at(file, "notes"),
              .timeline = timeline_of(file),
              .fingerprint = hdf5::text_of(file, "fingerprint"),
              .points = hdf5::number_of(file, "points"),
              .shard = {static_cast<int>(hdf5::number_of(file, "shard")),
                        static_cast<int>(hdf5::number_of(file, "shards"))},
              .version = hdf5::text_of(file, "rehearse_version")};
  const H5::DataSet scenario = file.openDataSet("scenario");
  if (hdf5::size_of(scenario) != 1 || study.shard.index < 0 || study.shard.index >= study.shard.count)
    throw std::out_of_range("study");
  scenario.read(study.scenario, hdf5::text_type());
  for (const std::string& name : texts_at(file, "table_names")) study.tables.push_back(table_at(file, name));
  return study;
}

/// Turns whatever goes wrong in reading into the user's error.
template <class Work>
auto reading(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const H5::Exception&) {
    refuse_damaged(path);
  } catch (const std::out_of_range&) {
    refuse_damaged(path);
  }
}

}  // namespace

struct ResultReader::Internals {
  explicit Internals(const std::filesystem::path& named)
      : path(named),
        file(open(named)),
        study(study_of(file)),
        rows(hdf5::size_of(file.openDataSet("point"))) {
    for (const std::string& name : texts_at(file, "columns")) {
      const H5::DataSet column = file.openDataSet("results/" + name);
      columns.push_back({info_of(column, name),
                         column.attrExists("split") ? hdf5::text_of(column, "split") : "", 0,
                         column.attrExists("minor")});
    }
  }

  void load_block(std::size_t row) {
    first = row - row % hdf5::kRowsInABlock;
    const std::size_t count = std::min(hdf5::kRowsInABlock, rows - first);
    const auto column_of = [this](const std::string& name) { return file.openDataSet("results/" + name); };
    block.assign(count, {});
    const Numbers indices = hdf5::read_numbers(file.openDataSet("point"), first, count);
    const Texts statuses = hdf5::read_texts(column_of("status"), first, count);
    const Texts reasons = hdf5::read_texts(column_of("reason"), first, count);
    for (std::size_t at = 0; at < count; ++at)
      block[at] = {std::llround(indices[at]), {}, enumerator_named<Status>(statuses[at]), reasons[at]};
    const auto add_varied = [this](const auto& cells) {
      for (std::size_t at = 0; at < cells.size(); ++at) block[at].varied.emplace_back(cells[at]);
    };
    for (const std::string& key : study.varied) {
      const H5::DataSet column = column_of(key);
      column.getTypeClass() == H5T_STRING ? add_varied(hdf5::read_texts(column, first, count))
                                          : add_varied(hdf5::read_numbers(column, first, count));
    }
    values.clear();
    for (const Reading& column : columns)
      values.push_back(hdf5::read_numbers(column_of(column.info.name), first, count));
  }

  std::filesystem::path path;
  H5::H5File file;
  Study study;
  std::size_t rows;
  std::vector<Reading> columns;
  std::size_t first = 0;
  std::vector<Point> block;  // Without their readings.
  std::vector<Numbers> values;
};

ResultReader::ResultReader(const std::filesystem::path& path)
    : state_(reading(path, [&] { return std::make_unique<Internals>(path); })) {}

ResultReader::ResultReader(ResultReader&& other) noexcept = default;
ResultReader& ResultReader::operator=(ResultReader&& other) noexcept = default;
ResultReader::~ResultReader() = default;

const Study& ResultReader::study() const { return state_->study; }
std::size_t ResultReader::rows() const { return state_->rows; }
const std::vector<Reading>& ResultReader::columns() const { return state_->columns; }

Point ResultReader::point(std::size_t row) {
  Internals& state = *state_;
  if (row < state.first || row >= state.first + state.block.size())
    reading(state.path, [&] { state.load_block(row); });
  Point point = state.block[row - state.first];
  for (std::size_t column = 0; column < state.columns.size(); ++column) {
    const double value = state.values[column][row - state.first];
    if (!std::isnan(value)) point.readings.emplace_back(state.columns[column]).value = value;
  }
  return point;
}

}  // namespace rehearse
