#pragma once

#include <ostream>
#include <streambuf>
#include <string>
#include <string_view>

// Names, cells and the errors that quote them come from files, which must not control the terminal.

namespace rehearse {

/// Spells control characters out, as in `\x1b`. Line ends and tabs stay.
std::string printable(std::string_view text);

/// While it lives, all that is written to the stream is made printable.
class PrintableFilter : private std::streambuf {
 public:
  explicit PrintableFilter(std::ostream& stream) : stream_(stream), target_(stream.rdbuf()) {
    stream.rdbuf(this);
  }
  PrintableFilter(const PrintableFilter&) = delete;
  PrintableFilter& operator=(const PrintableFilter&) = delete;
  ~PrintableFilter() override { stream_.rdbuf(target_); }

 protected:
  std::streamsize xsputn(const char* text, std::streamsize count) override;
  int_type overflow(int_type letter) override;
  int sync() override { return target_->pubsync(); }

 private:
  std::ostream& stream_;
  std::streambuf* target_;
};

}  // namespace rehearse
