#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rehearse {

/// Where a piece of input came from. Parts that are unknown stay empty.
struct Place {
  std::string file;
  int line = 0;
  std::string key;  ///< A dotted path, such as `training.tp`.

  template <class Archive>
  void serialize(Archive& archive) {
    archive(file, line, key);
  }
};

/// A mistake that the user can mend. The problem names the value and what would be accepted.
class InputError : public std::runtime_error {
 public:
  /// For callers that treat some mistakes in their own way.
  enum class Cause : std::uint8_t {
    other,
    too_little_memory,  ///< A setting gives something less memory than it needs.
    precision,          ///< The GPU lacks it.
  };

  InputError(Place place, std::string problem, Cause cause = Cause::other);

  /// For those who know more of the place than the code that threw it.
  void move_to(Place place) { *this = InputError(std::move(place), problem_, cause_); }

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Place place_;
  std::string problem_;
  Cause cause_;
};

/// A simulation that stalled or crashed: our fault, not the user's.
class SimulationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For code that knows the key but not the file; the scenario reader fills in the rest of the place.
[[noreturn]] void refuse(std::string key, std::string problem,
                         InputError::Cause cause = InputError::Cause::other);

/// The remedy for a name that is not among `known`: the nearest one if it is close, or else the choices.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// What was assumed, in sentences for the user.
using Notes = std::vector<std::string>;

/// Notes that each start with the dotted key that they are about, by that key.
using KeyNotes = std::map<std::string, std::string>;

}  // namespace rehearse
