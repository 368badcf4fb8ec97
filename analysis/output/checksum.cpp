#include "analysis/output/checksum.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

namespace rehearse {

std::string checksum_of_text(std::string_view text) {
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

std::optional<std::string> checksum_of_file(const std::filesystem::path& path, std::uintmax_t most_bytes) {
  const std::unique_ptr<XXH64_state_t, decltype(&XXH64_freeState)> state(XXH64_createState(),
                                                                         XXH64_freeState);
  XXH64_reset(state.get(), 0);
  std::ifstream file(path, std::ios::binary);
  std::vector<char> chunk(1 << 18);
  for (std::uintmax_t left = most_bytes; left > 0 && file; left -= file.gcount()) {
    file.read(chunk.data(), static_cast<std::streamsize>(std::min<std::uintmax_t>(left, chunk.size())));
    XXH64_update(state.get(), chunk.data(), file.gcount());
  }
  if (!file && !file.eof()) return std::nullopt;
  return fmt::format("{:016x}", XXH64_digest(state.get()));
}

}  // namespace rehearse
