#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "scenarios/importers/nccl_tests/nccl_tests.hpp"

namespace rehearse::nccl_tests {
namespace {

/// How a program's table looks, by the sources of nccl-tests.
struct Signature {
  TestProgram program;
  double bus_factor = 1;  ///< Its bus bandwidth over size / time.
  bool rooted = false;
  std::vector<Reduction> reductions;
  bool checks_in_place = true;
};

/// A name that holds another comes before it. A reduce is a broadcast run backwards, and a gather a scatter.
std::vector<Signature> signatures(double ranks) {
  using enum Reduction;
  using enum Collective;
  const double share = (ranks - 1) / ranks;
  return {{{"all_reduce", "all_reduce", all_reduce}, 2 * share, false, {named}},
          {{"reduce_scatter", "reduce_scatter", reduce_scatter}, share, false, {named}},
          {{"all_gather", "all_gather", all_gather}, share, false, {no_column, none}},
          {{"alltoallv", "all_to_all of uneven sizes", {}}, 0, false, {}},
          {{"alltoall", "all_to_all", all_to_all}, share, false, {blank, none}, false},
          {{"hypercube", "hypercube", {}}, share, false, {}},
          {{"sendrecv", "send", send}, 1, false, {no_column, blank, none, named}, false},
          {{"broadcast", "broadcast", broadcast}, 1, true, {no_column, blank, none}},
          {{"reduce", "reduce", broadcast}, 1, true, {named}},
          {{"scatter", "scatter", all_to_all}, share, true, {no_column, blank, none}},
          {{"gather", "gather", all_to_all}, share, true, {}}};
}

/// The first program whose name is in the last part of a path, however its words are joined.
std::optional<Signature> named_in(const std::string& path, const std::vector<Signature>& all) {
  const auto letters = [](std::string text) {
    std::erase_if(text, [](char letter) { return letter == '_' || letter == '-'; });
    return boost::to_lower_copy(text);
  };
  const std::string name = letters(std::filesystem::path(path).filename().string());
  const auto found = std::ranges::find_if(
      all, [&](const Signature& each) { return name.find(letters(each.program.name)) != std::string::npos; });
  return found == all.end() ? std::nullopt : std::optional(*found);
}

/// Bandwidths are printed to 0.01 GB/s, and times to four digits or more.
bool suits_bandwidth(const Signature& signature, const TimedSize& point) {
  const Bandwidth expected = point.size / point.time * signature.bus_factor;
  return std::abs((expected - point.bus_bandwidth) / kGBps) <= 0.015 + 0.003 * (expected / kGBps);
}

[[noreturn]] void refuse_ranks(const Sweep& sweep, const TimedSize& point, int ranks) {
  throw InputError(
      sweep.place,
      fmt::format("the bus bandwidth of {:.2f} GB/s does not suit {} among the {} ranks that the "
                  "'Rank' lines give a communicator; give the whole log, as it was printed",
                  point.bus_bandwidth / kGBps, sweep.program.empty() ? "any collective" : sweep.program,
                  ranks));
}

}  // namespace

TestProgram program_of(const Sweep& sweep, int ranks, bool alone) {
  const std::vector<Signature> all = signatures(ranks);
  const TimedSize fastest = std::ranges::max(sweep.points, {}, &TimedSize::bus_bandwidth);
  if (!sweep.program.empty()) {
    const std::optional<Signature> own = named_in(sweep.program, all);
    if (own && own->program.collective && !suits_bandwidth(*own, fastest))
      refuse_ranks(sweep, fastest, ranks);
    if (own) return own->program;
  }
  const std::optional<Signature> hint =
      named_in(sweep.command.empty() && alone ? sweep.place.file : sweep.command, all);
  if (hint && !hint->program.collective) return hint->program;

  std::vector<Signature> suited = all;
  const auto keep_if_any = [&suited](const auto& suits) {
    if (std::ranges::any_of(suited, suits))
      std::erase_if(suited, [&](const Signature& each) { return !suits(each); });
  };
  std::erase_if(suited, [&](const Signature& each) {
    return each.rooted != sweep.rooted || std::ranges::count(each.reductions, sweep.reduction) == 0 ||
           !suits_bandwidth(each, fastest);
  });
  if (suited.empty()) refuse_ranks(sweep, fastest, ranks);
  if (sweep.checked && !sweep.checked_in_place)
    keep_if_any([](const Signature& each) { return !each.checks_in_place; });
  if (hint) keep_if_any([&hint](const Signature& each) { return each.program.name == hint->program.name; });
  if (sweep.checked_in_place) keep_if_any([](const Signature& each) { return each.checks_in_place; });
  if (suited.size() == 1) return suited.front().program;

  std::vector<std::string> names;
  names.reserve(suited.size());
  for (const Signature& each : suited) names.push_back(each.program.name + "_perf");
  throw InputError(sweep.place,
                   fmt::format("nothing tells whether this table is of {}; put a line such as '# "
                               "Collective test starting: {}' above it",
                               fmt::join(names, " or "), names.front()));
}

}  // namespace rehearse::nccl_tests
