#include "sim/process/program.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "sim/process/child_process.hpp"
#include "sim/values/errors.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kLongestAnswer = 64U << 20U;
constexpr std::size_t kKeptErrors = 600;

bool& programs_allowed() {
  static bool allowed = false;
  return allowed;
}

/// False once the other end has gone.
bool receive_some(int descriptor, std::string& into) {
  std::array<char, 1 << 16> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init): recv fills it.
  const ssize_t count = recv(descriptor, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) into.append(buffer.data(), count);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

// The shell leads a process group, which it takes down when the simulation dies in any way. It waits for the
// command as a background job, since it handles no signal while one runs in the foreground.
[[noreturn]] void become(const Command& command, int dialogue, int errors) {
  constexpr const char* kSupervisor =
      R"(trap 'kill -KILL 0' TERM; exec 3<&0; /bin/sh -c "$1" <&3 3<&- & wait $!)";
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(dialogue, STDIN_FILENO);
  dup2(dialogue, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  if (chdir(command.folder.value_or(".").c_str()) == 0)
    execl("/bin/sh", "sh", "-c", kSupervisor, "sh", command.line.c_str(), nullptr);
  _exit(127);
}

}  // namespace

void allow_programs() { programs_allowed() = true; }

void check_programs_allowed(const std::string& key) {
  if (!programs_allowed()) refuse(key, "this starts a program; if you trust the scenario, add --allow-exec");
}

Program::Program(const Command& command, std::string key) : key_(std::move(key)), timeout_(command.timeout) {
  check_programs_allowed(key_);
  std::error_code ignored;
  if (command.folder && !std::filesystem::is_directory(*command.folder, ignored))
    rehearse::refuse(key_, fmt::format("there is no folder '{}' to run it in; set folder", *command.folder));
  const std::array<int, 2> dialogue = connected_pair();
  const std::array<int, 2> errors = connected_pair();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a program");
  if (pid_ == 0) become(command, dialogue[1], errors[1]);
  setpgid(pid_, pid_);
  close(dialogue[1]);
  close(errors[1]);
  dialogue_ = dialogue[0];
  errors_ = errors[0];
}

// A program gets a moment to see the end of its input, and to write its own files.
Program::~Program() {
  constexpr int kGraceMilliseconds = 300;
  shutdown(dialogue_, SHUT_WR);
  pollfd end{dialogue_, POLLRDHUP, 0};
  poll(&end, 1, kGraceMilliseconds);
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close(dialogue_);
  if (errors_ >= 0) close(errors_);
}

void Program::refuse(const std::string& problem) {
  if (errors_ >= 0) receive_some(errors_, last_errors_);
  const std::string said =
      boost::trim_copy(last_errors_.substr(last_errors_.size() - std::min(last_errors_.size(), kKeptErrors)));
  rehearse::refuse(key_,
                   said.empty() ? problem : fmt::format("{}. Its last messages were:\n{}", problem, said));
}

void Program::refuse_end() {
  siginfo_t end{};
  for (int tries = 0;
       tries < 50 && waitid(P_PID, pid_, &end, WEXITED | WNOWAIT | WNOHANG) == 0 && end.si_pid == 0; ++tries)
    poll(nullptr, 0, 10);
  refuse(fmt::format("the program ended without an answer{}; it must answer every line until its input ends",
                     end.si_pid == 0 ? "" : fmt::format(" (status {})", end.si_status)));
}

void Program::exchange(std::string_view& unsent, int milliseconds) {
  std::array<pollfd, 2> ends{
      {{dialogue_, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0}, {errors_, POLLIN, 0}}};
  if (poll(ends.data(), ends.size(), milliseconds) <= 0) return;
  if (ends[1].revents != 0 && !receive_some(errors_, last_errors_)) close(std::exchange(errors_, -1));
  if (last_errors_.size() > 2 * kKeptErrors) last_errors_.erase(0, last_errors_.size() - kKeptErrors);
  if ((ends[0].revents & POLLOUT) != 0)
    unsent.remove_prefix(
        std::max<ssize_t>(0, send(dialogue_, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT)));
  if ((ends[0].revents & ~POLLOUT) != 0 && !receive_some(dialogue_, received_)) refuse_end();
}

std::string Program::ask(const std::string& line) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const std::string question = line + '\n';
  std::string_view unsent = question;
  for (std::size_t searched = 0; !unsent.empty() || received_.find('\n', searched) == std::string::npos;) {
    searched = unsent.empty() ? received_.size() : 0;
    const Seconds left = timeout_ - Seconds(std::chrono::duration<double>(Clock::now() - start).count());
    if (left <= Seconds())
      refuse(fmt::format(
          "the program gave no answer within {}; it must flush each line, or needs a longer timeout",
          readable(timeout_)));
    if (received_.size() > kLongestAnswer)
      refuse("the program's answer is longer than 64 MiB; it must end each with a line break");
    exchange(unsent, 1 + static_cast<int>(std::min(left, kHour) / kMillisecond));
  }
  const std::size_t end = received_.find('\n');
  std::string answer = received_.substr(0, end);
  received_.erase(0, end + 1);
  return answer;
}

}  // namespace rehearse
