#include "scenarios/importers/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/training/memory.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/megatron/megatron.hpp"
#include "scenarios/importers/nemo_rl/nemo_rl.hpp"
#include "scenarios/importers/serving/serving.hpp"
#include "scenarios/importers/shell/launch.hpp"
#include "scenarios/importers/torchtitan/torchtitan.hpp"
#include "scenarios/importers/verl/verl.hpp"
#include "scenarios/training/workload.hpp"
#include "scenarios/workload.hpp"

namespace rehearse {
namespace {

struct Importer {
  std::string_view kind;
  bool (*recognises)(const std::string& text);
  SourceSettings (*read)(const std::string& text, const std::string& file);
  void (*translate)(Draft& draft);
  std::string_view work = "training";
};

// The first that recognises a file reads it. A log may repeat its command, so it comes first.
constexpr auto kImporters = std::to_array<Importer>({
    {"a verl console log", verl::is_log, verl::read_log, verl::translate, "rl"},
    {"a Megatron-LM log with its arguments", megatron::is_log, megatron::read_log, megatron::translate},
    {"a serving benchmark's output", serving::is_benchmark_output, serving::read, serving::translate,
     "serving"},
    {"a torchtitan job config", torchtitan::is_config, torchtitan::read_config, torchtitan::translate},
    {"a NeMo RL config", nemo_rl::is_config, nemo_rl::read_config, nemo_rl::translate, "rl"},
    {"a verl launch command", verl::is_command, verl::read_command, verl::translate, "rl"},
    {"a Megatron-LM launch command", megatron::is_command, megatron::read_command, megatron::translate},
    {"a launch command of vLLM or SGLang", serving::is_command, serving::read, serving::translate, "serving"},
});
constexpr std::size_t kLaunchCommands = 3;

const Importer& importer_for(const std::string& text, const std::string& file) {
  std::vector<std::string_view> kinds;
  for (const Importer& importer : kImporters) {
    if (importer.recognises(text)) return importer;
    kinds.push_back(importer.kind);
  }
  torchtitan::refuse_other_forms(text, file);
  const std::string commands = shell::commands_from_sourced_files(text, file);
  for (const Importer& importer : std::span(kImporters).last(kLaunchCommands)) {
    if (importer.recognises(commands)) return importer;
  }
  throw InputError({.file = file},
                   fmt::format("cannot tell what this file is; expected {}", fmt::join(kinds, ", or ")));
}

Draft translated(Draft draft, const Importer& importer, std::optional<int> doublings) {
  draft.doublings = doublings;
  importer.translate(draft);
  return draft;
}

/// Empty if the scenario is not valid.
std::optional<bool> fits(const Draft& draft) {
  try {
    const Scenario scenario(draft.document(true));
    const MemoryUse memory =
        memory_of(scenario.as<TrainingWorkload>().job, scenario.as<TrainingWorkload>().plan);
    return memory.fits() && memory.tightest().safe();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// A size that has to be guessed is the smallest that fits in memory, or else the smallest that is valid.
Draft sized(const Draft& blank, const Importer& importer) {
  constexpr int kMostDoublings = 8;
  Draft smallest = translated(blank, importer, 0);
  if (!smallest.guessed_size) return smallest;
  for (int doublings = 0; doublings <= kMostDoublings; ++doublings) {
    Draft draft = translated(blank, importer, doublings);
    if (fits(draft).value_or(false)) return draft;
  }
  return fits(smallest).has_value() ? std::move(smallest) : translated(blank, importer, std::nullopt);
}

/// Text from a file must not end a comment, or steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

Notes printable(Notes notes) {
  for (std::string& note : notes) note = printable(std::move(note));
  return notes;
}

std::string section(std::string_view heading, const Notes& notes, const std::string& prefix) {
  std::string text = notes.empty() ? "" : fmt::format("{}{}:\n", prefix, heading);
  for (const std::string& note : notes) text += fmt::format("{}  {}\n", prefix, note);
  return text;
}

/// What `--set` gives is no guess.
std::vector<Assumption> guesses_of(const Draft& draft) {
  std::vector<Assumption> guesses = draft.source.assumed;
  std::erase_if(guesses,
                [&](const Assumption& guess) { return guess.key && draft.given(*guess.key) != nullptr; });
  for (Assumption& guess : guesses) guess.note = printable(guess.note);
  return guesses;
}

/// As data, so that they reach the notes of every result.
void add_assumptions(std::vector<Assumption> guesses, const std::vector<std::string>& unused,
                     Node& document) {
  if (!unused.empty()) {
    guesses.push_back({printable(fmt::format("These may affect speed or memory, but are not simulated: {}.",
                                             fmt::join(unused, ", ")))});
  }
  for (Assumption& guess : guesses) {
    guess.note.insert(0, "From import: ");
    if (guess.key) guess.value = value_at(document, *guess.key);
  }
  if (!guesses.empty()) document.put("assumptions", codec::ListOf{assumption_keys()}.write(guesses));
  assign_paths(document, "");
}

Import finished(const Draft& draft, std::string origin) {
  Import imported{.origin = printable(std::move(origin)),
                  .document = Scenario(draft.document(true)).document(),
                  .unused = printable(draft.source.unused),
                  .others = draft.source.others()};
  const std::vector<Assumption> guesses = guesses_of(draft);
  for (const Assumption& guess : guesses) imported.assumed.push_back(guess.note);
  add_assumptions(guesses, draft.source.unused_names, imported.document);
  return imported;
}

}  // namespace

bool is_importable(const std::string& pasted) {
  const std::string text = as_typed(pasted);
  return std::ranges::any_of(kImporters, [&text](const Importer& each) { return each.recognises(text); });
}

Import import_scenario(const std::filesystem::path& path, const std::vector<std::string>& settings) {
  return import_text(read_log_text(path), path, settings);
}

Import import_text(const std::string& pasted, const std::filesystem::path& path,
                   const std::vector<std::string>& settings) {
  const std::string file = path.string();
  const std::string text = as_typed(pasted);
  const Importer& importer = importer_for(text, file);
  try {
    const Draft draft =
        sized(Draft(file, std::string(importer.work), importer.read(text, file), settings), importer);
    return finished(draft, fmt::format("{}, {}", path.filename().string(), importer.kind));
  } catch (const InputError& error) {
    Place place = error.place();
    if (place.file.empty()) place.file = file;
    place.key = printable(place.key);
    throw InputError(place, printable(error.problem()));
  }
}

std::string remarks(const Import& imported, const std::string& prefix) {
  return section("Assumed", imported.assumed, prefix) +
         section("Not used, but may affect speed or memory", imported.unused, prefix);
}

std::string list_of_others(const Import& imported, const std::string& prefix) {
  constexpr std::size_t kWidth = 100;
  Notes lines;
  for (const std::string& name : imported.others) {
    if (lines.empty() || lines.back().size() + name.size() >= kWidth) {
      lines.push_back(name);
    } else {
      lines.back() += " " + name;
    }
  }
  return section("Not used, and not known to affect speed or memory", lines, prefix);
}

std::string to_yaml(const Import& imported) {
  return fmt::format("# Imported from {}.\n{}{}{}", imported.origin, remarks(imported, "# "),
                     to_yaml(imported.document), list_of_others(imported, "# "));
}

}  // namespace rehearse
