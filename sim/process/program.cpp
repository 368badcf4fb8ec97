#include "sim/process/program.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/group.hpp>
#include <boost/process/posix.hpp>
#include <boost/process/start_dir.hpp>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <tuple>
#include <utility>

#include "sim/values/errors.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

namespace asio = boost::asio;
namespace process = boost::process;
using Socket = asio::local::stream_protocol::socket;
using SocketError = boost::system::error_code;

constexpr std::size_t kLongestAnswer = 64U << 20U;
constexpr std::size_t kKeptErrors = 600;

// The shell leads a process group, which it takes down when the simulation dies in any way. It waits for the
// command as a background job, since it handles no signal while one runs in the foreground.
constexpr const char* kSupervisor =
    R"(trap 'kill -KILL 0' TERM; exec 3<&0; /bin/sh -c "$1" <&3 3<&- & wait $!)";

bool& may_start_programs() {
  static bool allowed = false;
  return allowed;
}

}  // namespace

void allow_programs() { may_start_programs() = true; }
bool programs_allowed() { return may_start_programs(); }

struct Program::Running {
  explicit Running(const Command& command) {
    Socket its_dialogue(io);
    Socket its_errors(io);
    asio::local::connect_pair(dialogue, its_dialogue);
    asio::local::connect_pair(errors, its_errors);
    const auto detach = [](auto& /*executor*/) {
      prctl(PR_SET_PDEATHSIG, SIGTERM);
      close_range(STDERR_FILENO + 1, ~0U, 0);
    };
    shell = process::child("/bin/sh", process::args({"-c", kSupervisor, "sh", command.line.c_str()}), group,
                           process::start_dir(command.folder.value_or(".")),
                           process::posix::fd.bind(STDIN_FILENO, its_dialogue.native_handle()),
                           process::posix::fd.bind(STDOUT_FILENO, its_dialogue.native_handle()),
                           process::posix::fd.bind(STDERR_FILENO, its_errors.native_handle()),
                           process::extend::on_exec_setup(detach));
    collect_errors();
  }

  void collect_errors() {
    errors.async_read_some(asio::buffer(chunk), [this](SocketError error, std::size_t size) {
      last_errors.append(chunk.data(), size);
      last_errors.erase(0, last_errors.size() - std::min(last_errors.size(), kKeptErrors));
      if (!error) collect_errors();
    });
  }

  /// Serves both sockets meanwhile. False if the time ran out first.
  bool await(Seconds longest, const std::function<bool()>& condition) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(longest.value());
    while (!condition() && std::chrono::steady_clock::now() < end)
      io.run_one_for(std::chrono::milliseconds(1));
    return condition();
  }

  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
  Socket dialogue{io};
  Socket errors{io};
  process::child shell;
  process::group group;  // It kills its members as it ends.
  std::string question;
  bool sent = false;
  std::string received;
  std::optional<SocketError> reading;  // How that of the answer has ended.
  std::array<char, 1 << 12> chunk{};
  std::string last_errors;
};

Program::Program(const Command& command, std::string key) : key_(std::move(key)), timeout_(command.timeout) {
  std::error_code ignored;
  if (command.folder && !std::filesystem::is_directory(*command.folder, ignored))
    rehearse::refuse(key_, fmt::format("there is no folder '{}' to run it in; set folder", *command.folder));
  running_ = std::make_unique<Running>(command);
}

// A program gets a moment to see the end of its input, and to write its own files.
Program::~Program() {
  SocketError ignored;
  std::ignore = running_->dialogue.shutdown(Socket::shutdown_send, ignored);
  pollfd end{running_->dialogue.native_handle(), POLLRDHUP, 0};
  poll(&end, 1, 300);
  std::error_code gone;
  running_->group.terminate(gone);
  running_->shell.wait(gone);
}

std::string Program::with_last_messages(const std::string& problem) {
  running_->io.poll_one();
  const std::string said = boost::trim_copy(running_->last_errors);
  return said.empty() ? problem : fmt::format("{}. Its last messages were:\n{}", problem, said);
}

void Program::refuse(const std::string& problem) { rehearse::refuse(key_, with_last_messages(problem)); }

void Program::refuse_end() {
  process::child& shell = running_->shell;
  const bool ended = running_->await(Seconds(0.5), [&shell] { return !shell.running(); });
  refuse(fmt::format("the program ended without an answer{}; it must answer every line until its input ends",
                     ended ? fmt::format(" (status {})", shell.exit_code()) : ""));
}

std::string Program::ask(const std::string& line) {
  Running& running = *running_;
  running.question = line + '\n';
  running.sent = false;
  running.reading.reset();
  asio::async_write(running.dialogue, asio::buffer(running.question),
                    [&running](SocketError, std::size_t) { running.sent = true; });
  asio::async_read_until(running.dialogue, asio::dynamic_buffer(running.received, kLongestAnswer), '\n',
                         [&running](SocketError error, std::size_t) { running.reading = error; });
  if (!running.await(timeout_, [&running] { return running.reading && (running.sent || *running.reading); }))
    refuse(fmt::format(
        "the program gave no answer within {}; it must flush each line, or needs a longer timeout",
        readable(timeout_)));
  if (running.reading == asio::error::make_error_code(asio::error::not_found))
    refuse("the program's answer is longer than 64 MiB; it must end each with a line break");
  if (running.reading != SocketError()) refuse_end();
  const std::size_t end = running.received.find('\n');
  std::string answer = running.received.substr(0, end);
  running.received.erase(0, end + 1);
  return answer;
}

}  // namespace rehearse
