#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace rehearse {

/// How one kind of file carries its own checksum, by which we know that we wrote it and that it has not
/// changed. The file ends with `before`, the checksum of all that comes earlier, and `after`.
struct Seal {
  std::string_view before;
  std::string_view after;
  /// For a format with no room for a comment: the extended attribute that holds the checksum instead.
  const char* attribute = nullptr;
};

inline constexpr Seal kResultSeal{"\nrehearse-results xxh64 ", "\n"};
inline constexpr Seal kPageSeal{"<!-- rehearse report, checksum ", " -->\n"};
inline constexpr Seal kTraceSeal{R"(,"rehearse_checksum":")", "\"}\n"};
inline constexpr Seal kProfileSeal{"# rehearse calibrate, checksum ", "\n"};
inline constexpr Seal kOptionSeal{"# rehearse plan, checksum ", "\n"};
inline constexpr Seal kScriptSeal{"# rehearse sweep, checksum ", "\n"};
inline constexpr Seal kPerJobSeal{.attribute = "user.rehearse.per-job"};
inline constexpr Seal kPredictionsSeal{.attribute = "user.rehearse.predictions"};

/// For a file that is the user's from the start.
inline constexpr Seal kNoSeal{};

enum class SealState : std::uint8_t { absent, broken, intact };

/// False, with `errno` set, if it cannot write.
bool add_seal(const std::filesystem::path& path, const Seal& seal);

SealState seal_state(const std::filesystem::path& path, const Seal& seal);

}  // namespace rehearse
