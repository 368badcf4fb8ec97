#include "cli/client.hpp"

#include <poll.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <sstream>

#include "scenarios/catalogue.hpp"
#include "scenarios/document.hpp"
#include "scenarios/files/json.hpp"
#include "scenarios/keys/keys.hpp"
#include "sim/process/child_process.hpp"
#include "sim/process/line_socket.hpp"
#include "sim/process/policy_host.hpp"

namespace rehearse {
namespace {

struct Client {
  std::optional<LineSocket> socket;
  std::string text;
};

Client& client() {
  static Client only;
  return only;
}

using RunWords = std::function<ExitCode(std::vector<std::string>)>;

Json outcome_of(const Json& request, const RunWords& run_words) {
  std::stringbuf out;
  std::stringbuf err;
  std::cout.rdbuf(&out);
  std::cerr.rdbuf(&err);
  const ExitCode code = reporting_errors([&] {
    std::filesystem::current_path(request.at("folder").get<std::string>());
    request.at("documents").get_to(provided_documents());
    provided_documents().try_emplace("-");  // Standard input is the client's socket.
    use_policy_host(request.at("policy_host"));
    return run_words(request.at("arguments"));
  });
  return {{"exit", code}, {"out", out.str()}, {"err", err.str()}, {"text", client().text}};
}

/// A child that waits for its turn, and then reads a request itself.
std::unique_ptr<ChildProcess> fork_for_request(const RunWords& run_words) {
  return std::make_unique<ChildProcess>([&](const Connection& parent) {
    if (!parent.receive()) return;
    if (const std::optional<std::string> request = client().socket->receive())
      client().socket->send(json_text(outcome_of(Json::parse(*request), run_words)));
    parent.send("");
  });
}

/// Returns false if the client has gone.
bool await_end(ChildProcess& child) {
  std::array<pollfd, 2> ends{{{STDIN_FILENO, POLLRDHUP, 0}, {child.descriptor(), POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), -1) < 0) continue;
  if (ends[0].revents != 0) return false;
  try {
    child.receive();
  } catch (const ProcessDied& error) {
    client().socket->send(
        json_text({{"exit", ExitCode::internal_error}, {"out", ""}, {"err", error.what()}, {"text", ""}}));
  }
  return true;
}

}  // namespace

// A user's catalogue may change between two commands, so only the built-in one is read ahead.
ExitCode serve_client(const RunWords& run_words) {
  if (isatty(STDIN_FILENO) != 0)
    throw InputError({.file = "serve"}, "is for the Python package, which starts it by itself");
  client().socket.emplace(STDIN_FILENO);
  static_cast<void>(scenario_keys());
  if (std::getenv("REHEARSE_CATALOGUE") == nullptr) static_cast<void>(standard_catalogue());
  // The next child is forked, and the last one reaped, while a command runs.
  std::unique_ptr<ChildProcess> running;
  std::unique_ptr<ChildProcess> next = fork_for_request(run_words);
  do {
    next->send("");
    running = std::move(next);
    next = fork_for_request(run_words);
  } while (await_end(*running));
  return ExitCode::done;
}

bool has_client() { return client().socket.has_value(); }

void tell_client(const Progress& progress, const std::string& noun) {
  client().socket->send(json_text({{"done", progress.done}, {"all", progress.all}, {"noun", noun}}));
}

void give_client_text(std::string text) { client().text = std::move(text); }

}  // namespace rehearse
