#include "cli/printable.hpp"

#include <fmt/format.h>

namespace rehearse {

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // UTF-8 has a second block of controls, from C2 80 to C2 9F.
    const bool wide = text[at] == '\xc2' && at + 1 < text.size() &&
                      (static_cast<unsigned char>(text[at + 1]) & 0xe0) == 0x80;
    if (wide) ++at;
    const auto code = static_cast<unsigned char>(text[at]);
    if (wide || code == 0x7f || (code < ' ' && code != '\n' && code != '\t')) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::streamsize PrintableFilter::xsputn(const char* text, std::streamsize count) {
  const std::string shown = printable({text, static_cast<std::size_t>(count)});
  return target_->sputn(shown.data(), std::ssize(shown)) == std::ssize(shown) ? count : 0;
}

PrintableFilter::int_type PrintableFilter::overflow(int_type letter) {
  if (letter == traits_type::eof()) return traits_type::not_eof(letter);
  const char one = traits_type::to_char_type(letter);
  return xsputn(&one, 1) == 1 ? letter : traits_type::eof();
}

}  // namespace rehearse
