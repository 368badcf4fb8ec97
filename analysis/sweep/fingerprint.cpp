#include "analysis/sweep/fingerprint.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "analysis/output/checksum.hpp"
#include "analysis/version.hpp"
#include "scenarios/catalogue.hpp"
#include "scenarios/document.hpp"
#include "scenarios/profile_file.hpp"
#include "sim/process/policy_host.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

namespace fs = std::filesystem;

/// Text that differs between any two documents that differ, wherever they were read from.
void spell_out(const Node& node, std::string& text) {
  text += fmt::format("{}:{}{}:{}{}[", node.name.size(), node.name, node.text.size(), node.text,
                      static_cast<int>(node.kind));
  for (const Node& child : node.children) spell_out(child, text);
  text += ']';
}

std::string checksum_of_document(const Node& document) {
  std::string text;
  spell_out(document, text);
  return checksum_of_text(text);
}

std::string checksums_of(const NamedFiles::Paths& files) {
  std::string text;
  for (const fs::path& file : files) text += checksum_of_file(file).value_or("unreadable");
  return text;
}

/// A range may have a million values, which need no closer look.
bool is_quantity(const std::string& value) {
  std::error_code ignored;
  return parse_number(value.substr(0, value.find(' '))) && !fs::exists(value, ignored);
}

/// A setting that is refused makes its points invalid, and brings in no file.
void apply_if_valid(Node& document, const std::string& setting) {
  try {
    apply_setting(document, setting);
  } catch (const InputError&) {
    return;
  }
}

/// The first point, and the same with each value of each axis that could name a file.
void for_each_variant(Node first, const Grid& grid, const std::function<void(const Node&)>& visit) {
  for (const std::string& setting : grid.settings(0)) apply_if_valid(first, setting);
  visit(first);
  for (const Axis& axis : grid.axes()) {
    for (std::size_t at = 0; at < axis.front().values.size(); ++at) {
      if (std::ranges::all_of(axis, [at](const VariedKey& varied) { return is_quantity(varied.values[at]); }))
        continue;
      Node variant = first;
      for (const auto& [key, values] : axis) apply_if_valid(variant, key + "=" + values[at]);
      visit(variant);
    }
  }
}

/// Unlike the time of writing, this also moves when an older file takes the name.
fs::file_time_type time_of_change(const fs::path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return std::chrono::file_clock::from_sys(
      std::chrono::sys_seconds(std::chrono::seconds(status.st_ctim.tv_sec)) +
      std::chrono::nanoseconds(status.st_ctim.tv_nsec));
}

}  // namespace

SweepInputs::SweepInputs(const Node& document, const Grid& grid, bool programs_allowed) {
  const Catalogue& catalogue = standard_catalogue();
  std::string text = version() + source_checksum() + checksum_of_document(write_profile(catalogue.profile()));
  for (const Shelf shelf : {Shelf::gpus, Shelf::nodes, Shelf::models, Shelf::frameworks})
    text += checksum_of_document(catalogue.shelf_of(shelf));
  text += checksum_of_document(document) + grid.identity();
  files.add(document);
  for_each_variant(document, grid, [&](const Node& variant) {
    text += checksum_of_document(variant);
    files.add(variant);
  });
  fingerprint = checksum_of_text(text + checksums_of(files.data()));
  if (files.has_programs())
    fingerprint += "-" + checksum_of_text(programs_allowed ? checksums_of(files.programs()) : "not allowed");
  for (const fs::path& file : files.mentioned()) last_change = std::max(last_change, time_of_change(file));
  // Nothing tells whether a Python function is still the same.
  if (has_policy_host()) last_change = fs::file_time_type::clock::now();
}

std::string without_programs(const std::string& fingerprint) {
  return fingerprint.substr(0, fingerprint.find('-'));
}

}  // namespace rehearse
