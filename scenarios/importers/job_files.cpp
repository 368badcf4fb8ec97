#include "scenarios/importers/job_files.hpp"

#include <algorithm>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/shell/unknown.hpp"

namespace rehearse {
namespace {

using FilePath = std::filesystem::path;

bool is_there(const FilePath& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

JobFiles::JobFiles(std::string main_file) : main(std::move(main_file)) {
  for (FilePath folder = std::filesystem::absolute(main).lexically_normal().parent_path();
       folder.has_filename(); folder = folder.parent_path()) {
    folders_.push_back(folder);
    if (is_there(folder / ".git") || is_there(folder / "pyproject.toml") || is_there(folder / "setup.py"))
      return;
  }
  folders_ = {folders_.empty() ? FilePath("/") : folders_.front()};
}

std::optional<FilePath> JobFiles::locate(const std::string& path) const {
  if (path.empty() || !shell::unknown_in(path).empty()) return std::nullopt;
  const std::string relative = path.starts_with(kOwnFolder) ? "." + path.substr(kOwnFolder.size()) : path;
  for (const FilePath& folder : folders_) {
    FilePath file = (folder / relative).lexically_normal();
    if (std::ranges::mismatch(folders_.back(), file).in1 == folders_.back().end() && is_there(file))
      return file;
  }
  return std::nullopt;
}

std::optional<JobFile> JobFiles::open(const std::string& path, bool anywhere) {
  const std::string name = name_of_file(path);
  const auto by_name = [](const JobFile& file) { return name_of_file(file.name); };
  if (const auto file = std::ranges::find(given, name, by_name); file != given.end()) {
    written.try_emplace(name, *file);
    given.erase(file);
  }
  if (written.contains(name)) {
    const bool is_unknown = !shell::unknown_in(written.at(name).text.substr(0, 2)).empty();
    return is_unknown ? std::nullopt : std::optional(written.at(name));
  }

  std::optional<FilePath> file = locate(path);
  if (!file && anywhere && is_there(path)) file = path;
  const bool stands_in = !file && !is_there(folders_.front() / path);
  const std::string known = shell::known_end(path);
  for (std::size_t slash = known.find('/'); stands_in && !file && slash != std::string::npos;
       slash = known.find('/', slash + 1))
    file = locate(known.substr(slash + 1));
  std::error_code ignored;
  if (!file || !std::filesystem::is_regular_file(*file, ignored)) return std::nullopt;
  return JobFile{file->string(), as_typed(read_text(*file, kMegabyte)), stands_in};
}

std::string JobFiles::own_name(const std::string& file) const {
  return (kOwnFolder /
          std::filesystem::absolute(file).lexically_normal().lexically_relative(folders_.front()))
      .string();
}

std::string name_of_file(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace rehearse
