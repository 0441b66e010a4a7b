// Splits the text of a table into lines, fields and numbers, by the rules of docs/commands.md.
#pragma once

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iostream>
#include <optional>
#include <string_view>
#include <vector>

#include <iconv.h>

#include "messages.hpp"

namespace table {

using Fields = std::vector<std::string>;

/// In order of precedence. A space stands for any run of blanks.
inline constexpr std::string_view separators = ";\t,| ";

inline bool has_prefix(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline void replace_all(std::string &text, std::string_view pattern, std::string_view replacement) {
  std::string result;
  std::size_t start = 0;
  for (auto index = text.find(pattern); index != std::string::npos; index = text.find(pattern, start)) {
    result.append(text, start, index - start).append(replacement);
    start = index + pattern.size();
  }
  text = result.append(text, start);
}

inline std::string trim_blanks(const std::string &text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// The UTF-8 text of a file, or of standard input for `-`, with every line ending as LF.
inline std::string read_text(const std::string &path) {
  constexpr std::size_t max_byte_count = std::size_t{64} << 20;
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string text;
  for (std::array<char, 65536> buffer{}; file.read(buffer.data(), buffer.size()).gcount() > 0;) {
    text.append(buffer.data(), std::size_t(file.gcount()));
    require(text.size() <= max_byte_count, "the file is over the limit of 64 MiB");
  }
  require(file.eof(), "cannot read the file: " + std::generic_category().message(errno));
  if (has_prefix(text, "\xff\xfe") || has_prefix(text, "\xfe\xff")) {
    std::string decoded(2 * text.size(), '\0');
    char *input = text.data(), *output = decoded.data();
    std::size_t input_size = text.size(), output_size = decoded.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    ::iconv(converter, &input, &input_size, &output, &output_size);
    ::iconv_close(converter);
    require(input_size == 0, "the file is not valid UTF-16");
    text = decoded.substr(0, decoded.size() - output_size);
  }
  replace_all(text, "\xef\xbb\xbf", "");
  replace_all(text, "\xc2\xa0", " ");
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  return text;
}

/// Splits `line`, without the quotes and blanks around each field. Returns nothing if a quote is not closed.
inline std::optional<Fields> split_fields(const std::string &line, char separator) {
  Fields fields(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char character = line[i];
    if (character == '"' && is_quoted && line[i + 1] == '"') {
      fields.back() += line[++i];
    } else if (character == '"' && (is_quoted || trim_blanks(fields.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (character == separator || (separator == ' ' && character == '\t'))) {
      fields.emplace_back();
    } else {
      fields.back() += character;
    }
  }
  std::transform(fields.begin(), fields.end(), fields.begin(), trim_blanks);
  if (separator == ' ') {
    fields.erase(std::remove(fields.begin(), fields.end(), ""), fields.end());
  }
  return is_quoted ? std::nullopt : std::optional(fields);
}

/// The number of fields up to the last that is not empty.
inline std::size_t count_filled_fields(const Fields &fields) {
  const auto last = std::find_if(fields.rbegin(), fields.rend(), [](const auto &field) { return !field.empty(); });
  return std::size_t(fields.rend() - last);
}

/// Whether `line` is a horizontal rule or a Markdown fence, or has only separators.
inline bool is_blank(const std::string &line) { return line.find_first_not_of(";\t,| \"-=`\x1a") == std::string::npos; }

/// The text after the comment markers, if `line` is a comment.
inline std::optional<std::string> strip_comment_marker(const std::string &line) {
  const std::string text = trim_blanks(line);
  // A spreadsheet's error value starts with a marker, but its row must not be dropped.
  for (const char *value : {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}) {
    if (has_prefix(text, value)) {
      return std::nullopt;
    }
  }
  const std::size_t marker_count = std::min(text.find_first_not_of("#%!"), text.size());
  return marker_count > 0 ? std::optional(text.substr(marker_count)) : std::nullopt;
}

/// Parses a number with either decimal mark, a typographic minus, or a Fortran exponent: 1.0D-3 or 1.0-100.
inline std::optional<double> parse_number(std::string text) {
  replace_all(text, "\xe2\x88\x92", "-");
  std::replace(text.begin(), text.end(), ',', '.');
  std::replace_if(text.begin(), text.end(), [](char character) { return character == 'D' || character == 'd'; }, 'e');
  const std::size_t sign_index = text.find_last_of("+-");
  if (sign_index != std::string::npos && sign_index + 4 == text.size() && text.find('.') < sign_index &&
      std::isdigit(static_cast<unsigned char>(text[sign_index - 1])) != 0) {
    text.insert(sign_index, "e");
  }
  const char *begin = text.data() + (has_prefix(text, "+") && !has_prefix(text, "+-") ? 1 : 0);
  const char *end = text.data() + text.size();
  double value = 0;
  const auto result = std::from_chars(begin, end, value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// Whether a number such as 1,234 could have a thousands separator.
inline bool is_ambiguous_number(const std::string &field) {
  const std::string digits = field.substr(field.find_first_of("0123456789,"));
  const std::size_t comma_index = digits.find(',');
  return comma_index >= 1 && comma_index <= 3 && digits[0] != '0' && digits.size() == comma_index + 4 &&
         digits.find_first_not_of("0123456789,") == std::string::npos;
}

} // namespace table
