#include "scenarios/importers/shell/sourced_files.hpp"

#include <algorithm>

#include "scenarios/importers/shell/tokens.hpp"
#include "scenarios/importers/source_settings.hpp"

namespace rehearse::shell {
namespace {

using Path = std::filesystem::path;

Path folder_of(const std::string& script) {
  return std::filesystem::absolute(script).lexically_normal().parent_path();
}

}  // namespace

std::optional<Path> file_beside(const std::string& script, const std::string& path) {
  if (!unknown_in(path).empty()) return std::nullopt;
  const Path folder = folder_of(script);
  const Path file = (folder / path).lexically_normal();
  const bool inside = std::ranges::mismatch(folder, file).in1 == folder.end();
  std::error_code ignored;
  return inside && std::filesystem::is_regular_file(file, ignored) ? std::optional(file) : std::nullopt;
}

std::optional<Path> namesake_beside(const std::string& script, const std::string& path) {
  std::error_code ignored;
  if (sets_up_environment(path) || std::filesystem::exists(folder_of(script) / path, ignored))
    return std::nullopt;
  const std::string known = known_end(path);
  for (std::size_t slash = known.find('/'); slash != std::string::npos; slash = known.find('/', slash + 1)) {
    if (std::optional<Path> file = file_beside(script, known.substr(slash + 1))) return file;
  }
  return std::nullopt;
}

// A script finds its own folder to be `.`, so a variable that holds that is as good as an absolute path.
std::string path_from(const std::string& folder, const std::string& path, const std::string& written) {
  const bool computed = matches_any(written, "[$`]* \"[$`]*") && !matches_any(written, "*PWD* *[(`]pwd*");
  const bool absolute = path.starts_with('/') || path.starts_with('~') || known_start(path).empty();
  return absolute || (computed && path.starts_with('.')) ? path : folder + "/" + path;
}

bool prints_environment(const std::string& commands) {
  return matches_any(
      commands,
      "*conda* *mamba* *pyenv* *direnv* *spack* *module* *lmod* *brew* *pixi* ssh-agent* dircolors*");
}

std::optional<std::string> file_printed_by(const std::string& commands, const Place& place) {
  const std::vector<Token> tokens = tokenize(commands, place);
  const auto end = std::ranges::find_if(tokens, &Token::is_operator);
  const bool filters = std::all_of(end, tokens.end(), [](const Token& token) {
    return token.is("|") || matches_any(token.text, "xargs grep -* *#*");
  });
  const bool prints = end - tokens.begin() > 1 &&
                      (tokens[0].text == "cat" || (tokens[0].text == "grep" && tokens[1].text == "-v"));
  return prints && filters ? std::optional(end[-1].text) : std::nullopt;
}

bool sets_up_environment(const std::string& path) {
  return matches_any(
      "/" + path,
      "*/activate */conda.sh */mamba.sh */.bashrc */.bash_profile */.profile */.zshrc */etc/profile "
      "*/etc/bashrc */profile.d/* */init/bash */setup-env.sh */setvars.sh */[Aa]scend/*");
}

std::string label_of_file(std::string written) {
  std::erase_if(written, [](char letter) { return letter == '"' || letter == '\''; });
  const std::string name = last_name_in(written);
  const bool plain = written == name || written.ends_with("/" + name);
  return plain && matches_any(name, "*.sh *.bash *.env *.cfg *.conf *rc") ? name : "a sourced file";
}

bool may_find_folder(std::string_view commands) {
  commands.remove_prefix(std::min(commands.find_first_not_of(' '), commands.size()));
  return matches_any(std::string(commands.substr(0, commands.find(' '))), "cd pwd dirname realpath readlink");
}

std::optional<std::string> path_printed_by(const std::vector<Words>& commands) {
  Path folder = ".";
  std::optional<Path> printed;
  for (Words words : commands) {
    std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
    if (words.empty()) continue;
    const std::string& name = words.front();
    if (words.size() != (name == "pwd" ? 1U : 2U) || !may_find_folder(name) ||
        !unknown_in(words.back()).empty())
      return std::nullopt;
    const Path path = name == "pwd" ? folder : folder / words.back();
    if (name == "cd") folder = path;
    if (name != "cd") printed = name == "dirname" ? path / ".." : path;
  }
  return printed ? std::optional(printed->lexically_normal().string()) : std::nullopt;
}

}  // namespace rehearse::shell
