// Precondition checks, and the number format of messages and tables.
#pragma once

#include <array>
#include <charconv>
#include <stdexcept>
#include <string>

inline void require(bool condition, const std::string &message) {
  if (!condition) {
    throw std::runtime_error(message);
  }
}

/// The shortest decimal text that parses back to `value`.
inline std::string format_number(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}
