#include <limits>
#include <optional>

#include "models/rl/environment.hpp"
#include "models/rl/prompts.hpp"

namespace rehearse {
namespace {

std::string group_of(const Agent& agent) { return agent.key == Agent().key ? "environment" : agent.key; }

class Tools : public Environment {
 public:
  Tools(const RlContext& context, const Agent& agent, Ready ready)
      : engine_(context.engine),
        timeline_(context.ledger.timeline),
        ready_(std::move(ready)),
        settings_(agent.sandboxes.value_or(Sandboxes{.count = std::numeric_limits<int>::max()})),
        pool_(agent.sandboxes ? context.neighbours.sandboxes.at(agent.key)
                              : std::make_shared<SandboxPool>(settings_)),
        cold_start_(distribution_of(settings_.cold_start.value_or(Spread<Seconds>()))),
        warm_start_(distribution_of(settings_.warm_start.value_or(Spread<Seconds>()))),
        random_(context.job.seed, "sandbox start"),
        call_track_(timeline_.add_track(group_of(agent), "tools")),
        queue_track_(timeline_.add_track(group_of(agent), "queue for sandboxes")) {}

  void begin(int episode) override {
    ++times.episodes;
    per_call() ? ready_(episode) : acquire({episode, engine_.now(), std::nullopt});
  }

  void call(int episode, Seconds tool_time) override {
    per_call() ? acquire({episode, engine_.now(), tool_time}) : run_tool(episode, tool_time);
  }

  void end(int /*episode*/) override {
    if (!per_call()) pool_->release(this);
  }

  void abort() override {
    ++epoch_;
    pool_->evict(this);
    calls_ = queued_ = 0;
    show();
  }

 private:
  struct Ticket {
    int episode = 0;
    Seconds since;
    std::optional<Seconds> tool_time;
  };

  [[nodiscard]] bool per_call() const { return settings_.held_for == SandboxUse::call; }

  void show() {
    timeline_.set_level(call_track_, "calls", calls_);
    timeline_.set_level(queue_track_, "episodes", queued_);
  }

  void acquire(const Ticket& ticket) {
    ++queued_;
    pool_->acquire(this, [this, ticket](bool warm) { start(ticket, warm); });
    show();
  }

  void start(const Ticket& ticket, bool warm) {
    --queued_;
    show();
    const Seconds time((warm ? warm_start_ : cold_start_).draw(random_));
    times.queued += engine_.now() - ticket.since;
    times.starting += time;
    engine_.after(time, [this, ticket, epoch = epoch_] {
      if (epoch != epoch_) return;
      ticket.tool_time ? run_tool(ticket.episode, *ticket.tool_time) : ready_(ticket.episode);
    });
  }

  void run_tool(int episode, Seconds time) {
    ++calls_;
    ++times.calls;
    times.working += time;
    show();
    engine_.after(time, [this, episode, epoch = epoch_] {
      if (epoch != epoch_) return;
      --calls_;
      if (per_call()) pool_->release(this);
      show();
      ready_(episode);
    });
  }

  Engine& engine_;
  Timeline& timeline_;
  Ready ready_;
  Sandboxes settings_;
  std::shared_ptr<SandboxPool> pool_;
  CappedLogNormal cold_start_;
  CappedLogNormal warm_start_;
  RandomStream random_;
  int call_track_;
  int queue_track_;
  int queued_ = 0;
  int calls_ = 0;
  int epoch_ = 0;  // Events of earlier epochs belong to aborted episodes.
};

}  // namespace

std::unique_ptr<Environment> make_tools(const RlContext& context, const Agent& agent,
                                        Environment::Ready ready) {
  return std::make_unique<Tools>(context, agent, std::move(ready));
}

}  // namespace rehearse
