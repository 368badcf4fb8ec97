#pragma once

#include <optional>
#include <string>

#include "scenarios/importers/draft.hpp"

// What every RL importer says in the same way: the model, the lengths, and how long the run is.
namespace rehearse::rl_import {

/// The folder with a `config.json` that a setting names, or else the catalogue's model of that name.
std::optional<std::string> model_named_by(const SourceSettings& source, const std::string& name);

/// Refuses a model that it does not know, unless `--set` gives the key.
void put_model(Draft& draft, const std::string& key, const std::string& name);

/// Whether `--set` gives the lengths of responses, so that the file's have no part.
bool has_own_responses(const Draft& draft);

/// For a file that gives only limits. `guess_prompts` returns the mean that the scenario has.
double guess_prompts(Draft& draft, int limit);
void guess_responses(Draft& draft, int cap, const std::string& from);

/// What the limit of a whole sequence, in the setting `from`, leaves for a response.
int tokens_after_prompt(const Draft& draft, int total, double prompt, const std::string& from);

/// What a file says about the length of its run. The run ends at the first limit that it meets.
struct RunLength {
  std::optional<double> steps;
  std::string epochs_name;  ///< The setting that counts the passes over the data set.
  int usual_epochs = 1;
  std::optional<double> dataset_prompts;
  std::optional<double> logged_steps;  ///< They stand for the run if nothing else tells.
};

/// The run's real steps, and how many of them are simulated. It needs the batch.
void put_steps(Draft& draft, const RunLength& length);

/// `every` and `rollouts` name the settings for the steps between validations, and the responses to a prompt.
void put_validation(Draft& draft, const std::string& every, std::optional<int> prompts,
                    const std::string& rollouts);

/// Lists the setting that turns episodes on, unless `--set` describes them.
void leave_out_turns(Draft& draft, const std::string& name);

/// DAPO, in rounds of so many prompts. Without a limit on the rounds, it gets the largest that there is.
void put_dynamic_sampling(Draft& draft, int round_prompts, int max_rounds);

}  // namespace rehearse::rl_import
