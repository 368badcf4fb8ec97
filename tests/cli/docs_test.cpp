#include "scenarios/files/text_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// Runs a page's blocks of `rehearse` commands in order. A block of YAML that begins with a file's name is
/// that file.
int follow(const std::filesystem::path& page) {
  Scratch scratch;
  scratch.write("bin/sbatch", "#!/bin/sh\necho 1\n");
  std::filesystem::permissions(scratch.path("bin/sbatch"), std::filesystem::perms::owner_all);
  const std::string text = read_text(page, kMegabyte);
  if (text.find("run.log") != std::string::npos) {
    const auto log = shared_path("public/verl/verl_qwen2-7b_gpg_fsdp_8gpu.log");
    if (!log) return 0;
    std::filesystem::copy_file(*log, scratch.path("run.log"));
  }
  int blocks = 0;
  for (std::size_t start = text.find("```"); start != std::string::npos;) {
    const std::size_t body = text.find('\n', start) + 1;
    const std::size_t end = text.find("```", body);
    const std::string block = text.substr(body, end - body);
    if (text.compare(start, 10, "```yaml\n# ") == 0)
      scratch.write(block.substr(2, block.find('\n') - 2), block);
    if (text.compare(start, 6, "```sh\n") == 0 && block.starts_with("rehearse ")) {
      scratch.write("block.sh", block);
      const Outcome outcome = scratch.run("PATH=$PWD/bin:$PATH bash -e block.sh");
      CHECK_MESSAGE(outcome.exit_code == 0, page, ": ", block, outcome.err);
      ++blocks;
    }
    start = text.find("```", end + 3);
  }
  return blocks;
}

}  // namespace

TEST_CASE("every command in the manual runs") {
  int blocks = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") blocks += follow(entry.path());
  }
  CHECK(blocks >= 12);
}

TEST_CASE_FIXTURE(Scratch, "the pages of the plans' keys and of decisions are current") {
  CHECK(read_text(source_path("docs/decisions.md"), kMegabyte) == run("rehearse list decisions").out);
  CHECK(read_text(source_path("docs/plan-keys.md"), kMegabyte) == run("rehearse list plan-keys").out);
}

}  // namespace rehearse::test
