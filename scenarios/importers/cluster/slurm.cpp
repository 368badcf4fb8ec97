#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "scenarios/files/patterns.hpp"
#include "scenarios/importers/cluster/nodes.hpp"
#include "scenarios/readers/jobs/job_trace.hpp"
#include "sim/append.hpp"
#include "sim/values/codecs.hpp"

// `sinfo`, `scontrol show nodes` or `topology`, `topology.conf`, and the nodes of `slurm.conf`.
namespace rehearse {
namespace {

using Fields = std::map<std::string, std::string>;
using HostNames = std::vector<std::string>;

constexpr std::size_t kMostHosts = 200'000;

void require_few(std::size_t hosts, std::size_t letters, const Place& place) {
  constexpr std::size_t kLongestName = 255;
  if (hosts > kMostHosts || letters > kLongestName)
    throw InputError(
        place, "this names over 200,000 nodes, or a name is too long; list only the nodes that you may use");
}

/// Writes out `01-04,07`.
HostNames numbers_in(std::string_view list, const Place& place) {
  constexpr int kLargest = 1'000'000'000;
  HostNames ranges;
  HostNames numbers;
  boost::split(ranges, list, [](char letter) { return letter == ','; });
  for (const std::string& range : ranges) {
    const std::string from = range.substr(0, range.find('-'));
    const int first = codec::Count{0, kLargest}.read(Node::scalar(from, place));
    const int last =
        codec::Count{first, kLargest}.read(Node::scalar(range.substr(range.find('-') + 1), place));
    require_few(numbers.size() + last - first + 1, from.size(), place);
    for (int number = first; number <= last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, from.size()));
  }
  return numbers;
}

/// Writes out a list such as `gpu[01-04,07],rack[1-2]-n[1-8]`.
HostNames hosts_in(std::string_view list, const Place& place) {
  HostNames all;
  HostNames started{""};
  while (!list.empty() || !started.front().empty()) {
    if (list.empty() || list.front() == ',') {
      append(all, std::exchange(started, {""}));
      list.remove_prefix(std::min<std::size_t>(1, list.size()));
      continue;
    }
    const bool has_ranges = list.front() == '[';
    const std::size_t end = std::min(has_ranges ? list.find(']') : list.find_first_of("[,"), list.size());
    const HostNames ends =
        has_ranges ? numbers_in(list.substr(1, end - 1), place) : HostNames{std::string(list.substr(0, end))};
    require_few(all.size() + started.size() * ends.size(), started[0].size() + ends[0].size(), place);
    for (const std::string& start : std::exchange(started, {})) {
      for (const std::string& own : ends) started.push_back(start + own);
    }
    list.remove_prefix(std::min(end + (has_ranges ? 1 : 0), list.size()));
  }
  return all;
}

std::string field(const Fields& fields, std::string_view names) {
  for (const std::string& name : blank_separated(names)) {
    if (fields.contains(name) && !matches_any(fields.at(name), "(null) n/a")) return fields.at(name);
  }
  return "";
}

/// Without the sockets in `gpu:h100:8(S:0-1)`.
std::string plain_gres(std::string gres) {
  for (std::size_t open = 0; (open = gres.find('(')) != std::string::npos;)
    gres.erase(open, std::min(gres.find(')', open), gres.size()) - open + 1);
  return gres;
}

void add_nodes(const Fields& fields, const Place& place, Inventory& inventory) {
  const std::string gres = plain_gres(field(fields, "gres"));
  const std::string megabytes = boost::trim_right_copy_if(field(fields, "realmemory memory"),
                                                          [](char letter) { return letter == '+'; });
  Machine machine{
      .gpu = gres + " | " +
             field(fields, "availablefeatures avail_features features feature active_features") + " | " +
             field(fields, "partitions partition"),
      .gpus = gpus_in_tres(gres),
      .instance = field(fields, "instancetype"),
      .usable = !matches_any(field(fields, "state"), "*down* *drain* *drng* *fail* *inval* *future*") ||
                matches_any(field(fields, "state"), "*powered_down*")};
  const int mib =
      megabytes.empty()
          ? 0
          : codec::Count{0, 1 << 30}.read(Node::scalar(megabytes, {place.file, place.line, "memory"}));
  if (mib > 1024) machine.memory = mib * kGiB / 1024;
  HostNames hosts = hosts_in(field(fields, "nodename nodelist hostnames"), place);
  if (hosts.empty() && !field(fields, "nodes").empty()) {
    const int count = codec::Count{0, kMostHosts}.read(Node::scalar(field(fields, "nodes"), place));
    if (count > 0) hosts = hosts_in(fmt::format("line{}-[1-{}]", place.line, count), place);
  }
  inventory.listed += hosts.size();
  for (const std::string& host : hosts) inventory.machines.try_emplace(host, machine);
}

void add_record(const Fields& fields, const Place& place, Inventory& inventory) {
  if (fields.contains("switchname") || fields.contains("blockname")) {
    if (!field(fields, "switches").empty()) return;
    Machine wired{.domain = field(fields, "blockname")};
    if (fields.contains("switchname")) wired.leaves = {field(fields, "switchname")};
    for (const std::string& host : hosts_in(field(fields, "nodes"), place))
      inventory.wiring.emplace_back(host, wired);
  } else if (!fields.empty()) {
    add_nodes(fields, place, inventory);
  }
  if (inventory.listed + inventory.wiring.size() > 5 * kMostHosts)
    throw InputError(place, "the file names too many nodes; list only those that you may use");
}

/// A record of `Key=value` starts with its name, and may go on in further lines.
void read_records(const JobFile& file, Inventory& inventory) {
  std::istringstream lines(boost::to_lower_copy(file.text));
  Fields usual;
  Fields fields;
  Place place{file.name};
  const auto finish = [&] {
    field(fields, "nodename") == "default" ? static_cast<void>(usual = fields)
                                           : add_record(fields, place, inventory);
  };
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::erase(line, '"');
    for (const std::string& word : blank_separated(line.substr(0, line.find('#')))) {
      const std::string key = word.substr(0, word.find('='));
      if (matches_any(key, "nodename switchname blockname partitionname")) {
        finish();
        fields = key == "nodename" ? usual : Fields();
        place.line = number;
      }
      if (key != word && (!fields.empty() || matches_any(key, "nodename switchname blockname")))
        fields[key] = word.substr(key.size() + 1);
    }
  }
  finish();
}

HostNames cells_of(const std::string& line, bool barred) {
  HostNames cells = blank_separated(line);
  if (barred) boost::split(cells, line, [](char letter) { return letter == '|' || letter == ';'; });
  for (std::string& cell : cells) boost::trim(cell);
  return cells;
}

void read_sinfo(const JobFile& file, std::size_t start, Inventory& inventory) {
  Place place{file.name,
              1 + static_cast<int>(std::count(file.text.begin(),
                                              file.text.begin() + static_cast<std::ptrdiff_t>(start), '\n'))};
  std::istringstream lines(boost::to_lower_copy(file.text.substr(start)));
  std::string line;
  std::getline(lines, line);
  const bool barred = line.find_first_of("|;") != std::string::npos;
  const HostNames headings = cells_of(line, barred);
  if (std::ranges::count(headings, "gres") == 0)
    throw InputError(place,
                     "this has no column GRES, which counts the GPUs; import the output of sinfo -N -o "
                     "'%N|%G|%m|%f|%P|%T'");
  while (std::getline(lines, line)) {
    ++place.line;
    const HostNames cells = cells_of(line, barred);
    if (blank_separated(line).empty()) continue;
    const std::size_t needed = headings.size() - (matches_any(headings.back(), "reason nodelist") ? 1 : 0);
    if (cells.size() < needed)
      throw InputError(place,
                       "this row has fewer columns than the heading; import the output of sinfo -N -o "
                       "'%N|%G|%m|%f|%P|%T'");
    Fields fields;
    for (std::size_t at = 0; at < std::min(cells.size(), headings.size()); ++at)
      fields.try_emplace(headings[at], cells[at]);
    add_record(fields, place, inventory);
  }
}

}  // namespace

bool read_slurm(const JobFile& file, Inventory* inventory) {
  constexpr std::size_t kStart = 20'000;
  std::istringstream lines(file.text.substr(0, kStart));
  std::size_t start = 0;
  for (std::string line; std::getline(lines, line); start += line.size() + 1) {
    const HostNames cells = cells_of(line, line.find_first_of("|;") != std::string::npos);
    const bool has_records =
        !cells.empty() && matches_any(cells[0], "NodeName=[!$]* SwitchName=* BlockName=*");
    const bool is_table =
        std::ranges::count_if(cells,
                              [](const std::string& cell) {
                                return matches_any(cell, "PARTITION NODELIST HOSTNAMES NODES GRES");
                              }) > 1 &&
        line.find("JOBID") == std::string::npos && !line.starts_with('#');
    if (!has_records && !is_table) continue;
    if (inventory != nullptr)
      has_records ? read_records(file, *inventory) : read_sinfo(file, start, *inventory);
    return true;
  }
  return false;
}

}  // namespace rehearse
