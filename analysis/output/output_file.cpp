#include "analysis/output/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "sim/values/errors.hpp"

namespace rehearse {
namespace {

namespace fs = std::filesystem;

/// Follows links, so that writing replaces the file and not the link.
fs::path resolved(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
}

bool copy_to_stream(const fs::path& draft, const fs::path& stream) {
  std::ofstream out(stream, std::ios::binary);
  return (out << std::ifstream(draft, std::ios::binary).rdbuf() << std::flush).good();
}

}  // namespace

bool has_content(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && fs::file_size(path, ignored) > 0;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored) || resolved(one) == resolved(other);
}

// The group's rights must not pass to another group.
void copy_permissions(const fs::path& model, int descriptor) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  struct stat status {};
  if (stat(model.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const bool has_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                         fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(model.c_str(), kAccessList, list.data(), list.size());
  size > 0 ? fsetxattr(descriptor, kAccessList, list.data(), size, 0) : fremovexattr(descriptor, kAccessList);
  fchmod(descriptor, status.st_mode & (has_group ? ALLPERMS : ALLPERMS & ~S_IRWXG));
}

OutputFile::OutputFile(std::string option, const fs::path& path, const Seal& seal, const OutputRules& rules)
    : option_(std::move(option)), named_(path), target_(path), seal_(seal), overwrite_(rules.overwrite) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status) || !path.has_filename()) fail("that is a folder, or no name");
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) fail(std::strerror(errno));
  is_stream_ = fs::is_other(status);
  if (is_stream_) return;

  target_ = resolved(path);
  check_not_among(rules.in_use);
  check_own();
  std::string draft;
  close(open_draft(draft));
  fs::remove(draft, ignored);
}

void OutputFile::check_not_among(const std::vector<fs::path>& in_use) const {
  for (const fs::path& other : in_use) {
    if (!is_stream_ && is_same_file(other, target_)) fail("this command already uses that file");
  }
}

void OutputFile::check_own() const {
  if (overwrite_ || !has_content(target_)) return;
  const SealState state = seal_state(target_, seal_);
  if (state == SealState::intact) return;
  throw InputError({.file = named_.string()},
                   fmt::format("this file {}; choose another {}, or add --overwrite to lose it",
                               state == SealState::broken
                                   ? "has been edited or damaged since it was written"
                                   : "holds something else, or has no checksum to show that it is unchanged",
                               option_));
}

std::string OutputFile::draft_prefix() const {
  return fmt::format(".{}.rehearse-draft-", target_.filename().string());
}

// Until it has the permissions of the file that it replaces, only its owner can read it.
int OutputFile::open_draft(std::string& path) const {
  std::error_code ignored;
  path = is_stream_ ? (fs::temp_directory_path() / "rehearse-XXXXXX").string()
                    : (target_.parent_path() / (draft_prefix() + std::to_string(getpid()))).string();
  const int descriptor = is_stream_ ? mkstemp(path.data())
                                    : open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL,
                                           fs::exists(target_, ignored) ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (descriptor < 0) fail(std::strerror(errno));
  return descriptor;
}

void OutputFile::write(std::string_view content) const {
  write_with([content](const fs::path& draft) {
    std::ofstream file(draft, std::ios::binary);
    return (file << content << std::flush).good();
  });
}

void OutputFile::write_with(const std::function<bool(const fs::path&)>& writer) const {
  std::string draft;
  const int descriptor = open_draft(draft);
  const auto tidy_up = [descriptor](const std::string* path) {
    close(descriptor);
    unlink(path->c_str());
  };
  const std::unique_ptr<const std::string, decltype(tidy_up)> guard(&draft, tidy_up);
  if (!writer(draft) || !add_seal(draft, seal_)) fail(std::strerror(errno));
  if (is_stream_) {
    if (!copy_to_stream(draft, target_)) fail(std::strerror(errno));
    return;
  }
  check_own();  // The user may have edited it during the work.
  copy_permissions(target_, descriptor);
  if (fsync(descriptor) != 0 || rename(draft.c_str(), target_.c_str()) != 0) fail(std::strerror(errno));
}

void OutputFile::clear() const {
  if (has_content(target_)) OutputFile(option_, named_, kNoSeal, {.overwrite = true}).write("");
}

void OutputFile::remove_abandoned_drafts() const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(target_.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(draft_prefix())) fs::remove(entry.path(), ignored);
  }
}

void OutputFile::fail(const std::string& reason) const {
  throw InputError({.file = option_},
                   fmt::format("cannot write '{}': {}; choose another path", named_.string(), reason));
}

std::optional<OutputFile> claim_output(const std::string& option, const std::optional<std::string>& path,
                                       const Seal& seal, OutputRules& rules) {
  if (!path) return std::nullopt;
  OutputFile file(option, *path, seal, rules);
  rules.in_use.emplace_back(*path);
  return file;
}

}  // namespace rehearse
