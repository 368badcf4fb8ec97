#include "models/rl/rollouts.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

// Prompts are prefilled in order, so in blocks they would reach one decoding replica after another.
PolicyChoice dispatch_of(const RlRecipe& recipe) {
  const bool hands_off = std::ranges::count(recipe.rollout, ServingRole::prefill, &Serving::role) > 0;
  return recipe.dispatch.value_or(recipe.mode == RlMode::sync && !hands_off ? "static" : "least-loaded");
}

Rollouts::Rollouts(const RlContext& context, const std::vector<ReplicaPlan>& replicas, const Prompts& prompts,
                   Hooks hooks)
    : fleet({context.plan.served, replicas, dispatch_of(context.job.recipe),
             !agents_of(context.job.recipe).empty()},
            context.transfers, context.ledger.timeline,
            {.finished = [this](const Request& request, int replica) { end_turn(request, replica); },
             .changed =
                 [this](GpuRange gpus, ReplicaState from, ReplicaState to) {
                   report_use(gpus, from, -1);
                   report_use(gpus, to, 1);
                 },
             .afresh = [this](const Request& running) { return afresh(running); }}),
      reward_workers(context),
      context_(context),
      recipe_(context.job.recipe),
      hooks_(std::move(hooks)),
      prompts_(prompts),
      reward_track_(context.ledger.timeline.add_track("reward", "CPU workers")) {
  for (const Agent& agent : agents_of(recipe_)) {
    const auto make = agent.gpu_environment ? make_gpu_environment : make_tools;
    environments_[agent.key] = make(context, agent, [this](int id) { start_turn(id); });
  }
}

EnvironmentTimes Rollouts::environment_times() const {
  EnvironmentTimes all;
  for (const auto& [key, environment] : environments_) all += environment->times;
  return all;
}

void Rollouts::report_use(GpuRange gpus, ReplicaState state, int sign) {
  if (state == ReplicaState::busy) context_.ledger.change(gpus, Use::rollout, sign);
  if (state == ReplicaState::waiting) context_.ledger.change(gpus, Use::tools, sign);
  if (state == ReplicaState::freed) context_.ledger.change(gpus, Use::freed, sign);
}

// Rewards count as a phase only where generation does not hide them.
void Rollouts::report_phases() {
  std::optional<Phase> phase;
  if (!halted_ && scoring_ > 0) phase = Phase::reward;
  if (!halted_ && episodes_ > 0) phase = Phase::rollout;
  if (validation_groups_ > 0) phase = Phase::validation;
  context_.ledger.timeline.set_level(reward_track_, "groups", scoring_);
  if (phase == phase_) return;
  if (phase_) context_.ledger.change(*phase_, -1);
  if (phase) context_.ledger.change(*phase, 1);
  phase_ = phase;
}

void Rollouts::top_up(Sampler& sampler) {
  if (closed_) return;
  long allowed = sampler.ready();
  if (const auto& inputs = context_.neighbours.inputs; inputs && !recipe_.colocated())
    allowed = std::min(allowed, inputs->ready());
  if (allowed > released_) fleet.release(sampler.rollouts_in_next(allowed));
  for (released_ = allowed; released_ > 0 && fleet.has_room(); --released_) {
    ++training_groups_;
    start_group(sampler.take(), false);
  }
  report_phases();
}

int Rollouts::new_id(int slot, int member) {
  if (free_ids_.empty()) {
    places_.emplace_back(slot, member);
    return static_cast<int>(places_.size()) - 1;
  }
  const int id = free_ids_.back();
  free_ids_.pop_back();
  places_[id] = {slot, member};
  return id;
}

int Rollouts::consumed_tokens(bool validates) {
  const std::shared_ptr<Handover>& inputs = context_.neighbours.inputs;
  return inputs && !validates ? inputs->take() : static_cast<int>(recipe_.consumed.mean);
}

void Rollouts::start_group(Order order, bool validates) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<int>(groups_.size()));
    groups_.emplace_back();
  }
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  const int size = order.rollouts;
  Group& group =
      groups_[slot] = {.scored = std::move(order.group), .validates = validates, .unfinished = size};
  Prompt& prompt = group.scored.prompt;
  const Task& task = prompts_.task_of(prompt);
  const auto earlier = static_cast<int>(group.scored.earlier);
  if (earlier == 0) prompt.tokens += consumed_tokens(validates);
  if (task.agent) group.environment = environments_.at(task.agent->key).get();
  counts_.unscored += validates ? 0 : earlier + size;
  group.episodes.reserve(size);
  const CacheKey prompt_key = hash_with(0, ++groups_started_);
  episodes_ += size;
  const double expected =
      fleet.dispatch().knows_lengths ? prompts_.earlier_mean(prompt) : prompts_.mean_tokens(prompt);
  // A step that waits for all its rollouts waits for one that is several times as long as expected.
  constexpr double kLongestOverExpected = 3;
  const double longest = std::min<double>(
      task.response_tokens.limit(), expected * (recipe_.mode == RlMode::async ? 1 : kLongestOverExpected));
  std::optional<int> sibling;
  for (int member = 0; member < size; ++member) {
    const int id = new_id(slot, member);
    const Request request{id,
                          {.key = prompt_key, .tokens = prompt.tokens, .own = hash_with(prompt_key, member)},
                          prompt.tokens};
    sibling = fleet.assign(request, sibling, expected, longest);
    group.episodes.push_back({prompts_.respond(prompt, earlier + member), request, *sibling});
    const Response& response = group.episodes.back().response;
    if (!validates) counts_.started += {1, 1.0 * response.uncut, response.correct_if_uncut ? 1.0 : 0.0};
    group.environment != nullptr ? group.environment->begin(id) : start_turn(id);
  }
}

void Rollouts::start_turn(int id) {
  auto& [response, request, replica, turn] = episode(id);
  request.remaining = groups_[places_[id].first].aborted ? 0 : response.turns[turn].tokens;
  if (request.remaining == 0) return end_episode(id);
  const Prompt& prompt = groups_[places_[id].first].scored.prompt;
  const Task& task = prompts_.task_of(prompt);
  request.slack =
      std::max(0, prompt.tokens + task.response_tokens.limit() - request.context - request.remaining);
  request.generated = 0;
  request.parks =
      turn + 1 < response.turns.size() && response.turns[turn + 1].tokens > 0 && task.agent->keep_kv;
  fleet.submit(replica, request);
}

Request Rollouts::afresh(const Request& running) {
  Request request = episode(running.id).request;
  counts_.lost += running.remaining < request.remaining ? 1 : 0;
  counts_.lost_tokens += request.remaining - running.remaining;
  return request;
}

void Rollouts::end_turn(const Request& request, int replica) {
  Episode& own = episode(request.id);
  own.request = request;
  own.replica = replica;
  const Turn turn = own.response.turns[own.turn++];
  if (own.turn == own.response.turns.size() || groups_[places_[request.id].first].aborted)
    return end_episode(request.id);
  own.request.context += turn.tool_tokens;
  groups_[places_[request.id].first].environment->call(request.id, turn.tool_time);
}

void Rollouts::end_episode(int id) {
  const int slot = places_[id].first;
  Group& group = groups_[slot];
  fleet.unassign(episode(id).replica);
  if (group.environment != nullptr) group.environment->end(id);
  --episodes_;
  if (group.aborted) return end_aborted(id);
  counts_.timeouts += episode(id).response.timeouts;
  counts_.finished += group.validates ? 0 : 1;
  counts_.validation_tokens += group.validates ? episode(id).response.generated : 0;
  counts_.truncated += !group.validates && episode(id).response.truncated() ? 1 : 0;
  const bool scored_now = recipe_.reward.overlap || group.validates;
  group.scored_at = std::max(group.scored_at, scored_now ? reward_workers.score() : context_.engine.now());
  if (--group.unfinished == 0) {
    ++scoring_;
    context_.engine.after(std::max(Seconds(), group.scored_at - context_.engine.now()),
                          [this, slot, epoch = epoch_] {
                            if (epoch != epoch_) return;
                            send_to_trainer(groups_[slot])([this, slot, epoch] {
                              if (epoch == epoch_) end_group(slot);
                            });
                          });
  }
  after_episode();
}

void Rollouts::after_episode() {
  report_phases();
  if (episodes_ == 0 && on_drained_) return halt()(std::exchange(on_drained_, nullptr));
  hooks_.rollout_ended();
}

// Within a site this takes no time worth an event. From each other site, a group's rollouts go as one flow.
Action Rollouts::send_to_trainer(const Group& group) {
  constexpr Bytes kTokenAndLogProb(8);
  const Cluster& cluster = context_.job.cluster;
  const int trainer = context_.plan.trainer().gpus.first();
  std::map<int, std::pair<int, Bytes>> by_site;  // A replica there, and what it sends.
  for (const Episode& each : group.episodes) {
    if (group.validates || cluster.sites.empty()) break;
    const int site = cluster.site_of_gpu(fleet.gpus_of(each.replica).first);
    if (site == cluster.site_of_gpu(trainer)) continue;
    by_site.try_emplace(site, each.replica, Bytes()).first->second.second +=
        kTokenAndLogProb * each.request.context;
  }
  std::vector<Action> sends;
  for (const auto& [site, sender] : by_site) {
    const auto [replica, size] = sender;
    const auto [lane, is_new] = lanes_home_.try_emplace(replica);
    if (is_new)
      lane->second = context_.transfers.open(
          route_groups(context_.topology, Pattern::send, {{fleet.gpus_of(replica).first, trainer}}));
    sends.push_back(context_.transfers.over(lane->second, Collective::send, size));
  }
  return together(std::move(sends));
}

Rollouts::Group Rollouts::release_slot(int slot) {
  free_slots_.push_back(slot);
  for (const Episode& each : groups_[slot].episodes) free_ids_.push_back(each.request.id);
  return std::move(groups_[slot]);
}

void Rollouts::end_group(int slot) {
  Group group = release_slot(slot);
  for (const Episode& each : group.episodes) {
    group.scored.rollouts.push_back(
        {each.response.generated, each.request.context, group.scored.stamp.version, each.response.correct});
  }
  --scoring_;
  --(group.validates ? validation_groups_ : training_groups_);
  report_phases();
  if (group.validates) {
    if (validation_groups_ == 0) halt()(std::exchange(on_validated_, nullptr));
    return;
  }
  counts_.unscored -= static_cast<double>(group.scored.rollouts.size());
  for (const std::shared_ptr<Handover>& consumer : context_.neighbours.consumers) consumer->add(group.scored);
  hooks_.scored(std::move(group.scored));
}

// Until the replicas' last iterations have ended, they still count as generating.
Action Rollouts::halt() {
  return in_order({instant([this] { closed_ = true; }), fleet.halt(), instant([this] {
                     halted_ = true;
                     report_phases();
                   })});
}

Action Rollouts::drain() {
  return [this](Engine::Callback done) {
    if (episodes_ == 0) return halt()(std::move(done));
    closed_ = true;
    on_drained_ = std::move(done);
  };
}

Action Rollouts::validate() {
  return [this](Engine::Callback done) {
    const Validation& validation = recipe_.validation.value();
    on_validated_ = std::move(done);
    validation_groups_ = validation.prompts;
    resume();
    closed_ = true;
    fleet.release(validation_groups_ * validation.rollouts_per_prompt);
    for (int prompt = 0; prompt < validation.prompts; ++prompt)
      start_group(
          {{.prompt = prompts_.prompt(next_validation_prompt_++, 0, true)}, validation.rollouts_per_prompt},
          true);
  };
}

void Rollouts::resume() {
  halted_ = closed_ = false;
  released_ = 0;
  fleet.resume();
  report_phases();
}

void Rollouts::abort() {
  ++epoch_;
  fleet.abort();
  reward_workers.abort();
  for (const auto& [key, environment] : environments_) environment->abort();
  groups_.clear();
  free_slots_.clear();
  places_.clear();
  free_ids_.clear();
  counts_.aborted += std::exchange(counts_.unscored, 0);
  episodes_ = scoring_ = training_groups_ = 0;
  report_phases();
}

}  // namespace rehearse
