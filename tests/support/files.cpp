#include "tests/support/files.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace rehearse::test {
namespace {

namespace fs = std::filesystem;

bool& skipped() {
  static bool flag = false;
  return flag;
}

void skip_for_lack_of(const std::string& what) {
  MESSAGE("skipped: there is no ", what);
  skipped() = true;
}

}  // namespace

fs::path source_path(const std::string& relative) { return fs::path(REHEARSE_SOURCE_DIR) / relative; }

std::optional<fs::path> shared_path(const std::string& relative) {
  fs::path path = source_path("../shared/" + relative).lexically_normal();
  if (fs::exists(path)) return path;
  if (std::getenv("REHEARSE_REQUIRE_SHARED") != nullptr) FAIL_CHECK("there is no ", path.string());
  skip_for_lack_of(path.string());
  return std::nullopt;
}

bool has_program(const std::string& name) {
  const bool found = Scratch().run("command -v " + name).exit_code == 0;
  if (!found) skip_for_lack_of(name);
  return found;
}

bool something_was_skipped() { return skipped(); }

Scratch::Scratch() {
  std::string pattern = (fs::temp_directory_path() / "rehearse-test-XXXXXX").string();
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the folder.
std::string Scratch::write(const std::string& name, const std::string& content) {
  fs::create_directories(path(name).parent_path());
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name).string();
}

std::string Scratch::read(const std::string& name) const {
  std::ifstream file(path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Outcome Scratch::run(const std::string& command) const {
  const std::string script =
      fmt::format("cd '{}' && PATH='{}':\"$PATH\" && {{ {}\n}} >.out 2>.err", folder_.string(),
                  fs::path(REHEARSE_PROGRAM).parent_path().string(), command);
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

}  // namespace rehearse::test
