#include "scenarios/named_files.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "scenarios/files/text_file.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// False if it is no file, or is listed already.
bool list_file(const fs::path& path, NamedFiles::Paths& list) {
  if (!is_file(path) || std::ranges::count(list, path.lexically_normal()) > 0) return false;
  list.push_back(path.lexically_normal());
  return true;
}

std::set<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

std::vector<std::string> parts_of(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separators));
  std::erase(parts, "");
  return parts;
}

/// Whatever could be a path in a line of any language: its words, and what stands between quotes.
std::vector<std::string> possible_paths(const std::string& line) {
  std::vector<std::string> words = parts_of(line, " \t\r\"'`=,;:()[]{}<>|&");
  append(words, parts_of(line, "\"'"));
  std::erase_if(words, [](const std::string& word) {
    return word.starts_with("/usr/bin/") || word.starts_with("/bin/") || word.starts_with("/proc/");
  });
  return words;
}

bool has_any(const std::string& line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return line.find(part) != std::string::npos; });
}

bool is_script(const fs::path& path) {
  static constexpr auto kEndings = std::to_array<std::string_view>(
      {".py", ".sh", ".bash", ".js", ".mjs", ".pl", ".rb", ".R", ".jl", ".lua", ".awk"});
  return std::ranges::count(kEndings, path.extension().string()) > 0;
}

bool is_configuration(const fs::path& path) {
  static constexpr auto kEndings =
      std::to_array<std::string_view>({".json", ".yaml", ".yml", ".toml", ".ini", ".cfg"});
  return std::ranges::count(kEndings, path.extension().string()) > 0;
}

/// The nearest files in and below a folder, without hidden folders and Python's environments.
std::vector<fs::path> files_below(const fs::path& top) {
  constexpr std::size_t kMostEntries = 5000;
  std::vector<fs::path> entries{top};
  for (std::size_t at = 0; at < entries.size() && entries.size() < kMostEntries; ++at) {
    const fs::path folder = entries[at];
    const bool foreign = folder.filename().string().starts_with('.') || folder.filename() == "node_modules" ||
                         folder.filename() == "__pycache__" || is_file(folder / "pyvenv.cfg");
    if (at == 0 || !foreign) std::ranges::copy(entries_of(folder), std::back_inserter(entries));
  }
  std::erase_if(entries, std::not_fn(is_file));
  return entries;
}

}  // namespace

void NamedFiles::add(const Node& node, const std::string& key) {
  documents_.insert(node.place.file);
  if (node.is_scalar() && !node.text.empty() && key != "name" && key != "command" && key != "callable")
    add_data(fs::path(node.place.file).parent_path() / node.text, key == "catalogue");
  if (node.is_block() && node.find("command") != nullptr) add_command(node);
  for (const Node& child : node.children) add(child, node.is_list() ? key : child.name);
}

void NamedFiles::add_data(const fs::path& path, bool of_catalogue) {
  list_file(path, data_);
  list_file(path / "config.json", data_);
  if (!of_catalogue) return;
  for (const fs::path& entry : entries_of(path)) {
    if (entry.extension() == ".yaml" || entry.extension() == ".yml") list_file(entry, data_);
  }
}

void NamedFiles::add_command(const Node& block) {
  has_programs_ = true;
  const Node* given = block.find("folder");
  if (given != nullptr && (!given->is_scalar() || given->text.empty())) return;  // Its reader refuses it.
  const fs::path folder = folder_of_command(block);
  const char* const search_path = std::getenv("PATH");
  if (searched_.insert(folder).second) {
    for (const fs::path& file : files_below(folder / ".")) nearby_.emplace(file.filename(), file);
  }
  for (const std::string& word : possible_paths(block.find("command")->text)) {
    if (word.find_first_not_of("./") != std::string::npos) {
      for (const fs::path& file : files_below(folder / word)) list_file(file, mentioned_);
    }
    add_program(folder / word, folder);
    add_module(word, {folder});
    for (const std::string& place : parts_of(search_path != nullptr ? search_path : "", ":"))
      list_file(fs::path(place) / word, mentioned_);
  }
}

// A script finds files beside itself, or in the folder where it runs.
void NamedFiles::add_program(const fs::path& file, const fs::path& folder) {
  if (!list_file(file, programs_) || fs::file_size(file) > kMegabyte) return;
  const Paths bases{folder, file.parent_path()};
  std::ifstream text(file, std::ios::binary);
  std::string line;
  const bool names_interpreter = std::getline(text, line) && line.starts_with("#!");
  if (!names_interpreter && !is_script(file) && !is_configuration(file)) return;
  do {
    add_mentions(line, bases);
  } while (std::getline(text, line));
}

/// `policies.greedy` is a file or a package of Python's, and `./greedy` may be one of JavaScript's.
void NamedFiles::add_module(const std::string& name, const Paths& bases) {
  std::string relative = boost::trim_copy_if(name, boost::is_any_of("./"));
  std::ranges::replace(relative, '.', '/');
  if (relative.empty()) return;
  for (const fs::path& base : bases) {
    add_program(base / (relative + ".py"), bases.front());
    add_program(base / (name + ".js"), bases.front());
    if (!is_file(base / relative / "__init__.py") && !is_file(base / relative / "__main__.py")) continue;
    for (const fs::path& entry : entries_of(base / relative)) {
      if (entry.extension() == ".py") add_program(entry, bases.front());
    }
  }
}

// A path that is put together, as in "$(dirname "$0")/limits.json", shows only its end. And a script may
// change its folder or its search path. So any file nearby that has the name counts.
void NamedFiles::add_mentions(const std::string& line, const Paths& bases) {
  const bool imports = has_any(line, {"import ", "require"});
  const bool writes = has_any(line, {">>", "--out", "\"w\"", "'w'", "\"a\"", "'a'"});
  for (const std::string& word : possible_paths(line)) {
    if (imports) add_module(word, bases);
    Paths paths = namesakes(fs::path(word).filename());
    if (imports) append(paths, namesakes(word.substr(word.rfind('.') + 1) + ".py"));
    for (const fs::path& base : bases)
      append(paths, Paths{base / word, base / fs::path(word).relative_path()});
    for (const fs::path& path : paths) {
      if (is_script(path)) add_program(path, bases.front());
      if (!is_script(path) && !writes) list_file(path, mentioned_);
    }
  }
}

NamedFiles::Paths NamedFiles::namesakes(const fs::path& name) const {
  Paths paths;
  for (auto [file, end] = nearby_.equal_range(name); file != end; ++file) paths.push_back(file->second);
  return paths;
}

NamedFiles::Paths NamedFiles::all() const {
  Paths paths(documents_.begin(), documents_.end());
  std::erase_if(paths, [](const fs::path& path) { return !is_file(path); });
  for (const Paths* list : {&data_, &programs_, &mentioned_}) append(paths, *list);
  return paths;
}

}  // namespace rehearse
