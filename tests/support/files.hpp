#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace rehearse::test {

std::filesystem::path source_path(const std::string& relative);

/// A path under `../shared`. If it is absent, the caller returns, and the test reports itself skipped, or
/// fails if REHEARSE_REQUIRE_SHARED is set.
std::optional<std::filesystem::path> shared_path(const std::string& relative);

/// The same for a program on the path.
bool has_program(const std::string& name);
bool something_was_skipped();

struct Outcome {
  int exit_code = 0;
  std::string out;
  std::string err;
};

/// A temporary folder, removed with its contents.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content);
  [[nodiscard]] std::string read(const std::string& name) const;

  /// Runs a shell command in this folder, with `rehearse` on the path.
  [[nodiscard]] Outcome run(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace rehearse::test
