// Reads named columns of numbers from a text table, by the rules of docs/commands.md.
#pragma once

#include <cmath>
#include <sstream>

#include "table_text.hpp"

namespace table {

/// Lower case, without spaces, hyphens and underscores.
inline std::string normalise_name(const std::string &name) {
  std::string normalised;
  for (const char character : name) {
    if (std::string_view(" \t_-'").find(character) == std::string_view::npos) {
      normalised += char(std::tolower(static_cast<unsigned char>(character)));
    }
  }
  return normalised;
}

struct Column {
  std::string name;
  bool is_required = true;
  std::string header{}; ///< From --column, or empty to use `name`.
};

struct Row {
  std::size_t line_number;
  std::vector<double> values; ///< In the order of the columns. An absent optional column is NaN.
};

class Reader {
public:
  explicit Reader(std::vector<Column> columns) : columns_(std::move(columns)) {}

  std::vector<Row> read_rows(const std::string &text, std::size_t max_row_count) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line) && rows_.size() <= max_row_count;) {
      const std::size_t line_number = ++line_number_;
      try {
        // A quoted field of a row may have line breaks.
        for (std::string next; header_ && !strip_comment_marker(line) && !split_fields(line, header_->separator);) {
          require(std::getline(lines, next) && !find_row_separator(*header_, next), "a quote is not closed");
          require(line.size() < 65536, "a quote is not closed");
          line.append(" ").append(next);
          ++line_number_;
        }
        read_line(line);
      } catch (const std::runtime_error &error) {
        throw std::runtime_error("line " + std::to_string(line_number) + ": " + error.what());
      }
    }
    require(rows_.size() <= max_row_count, "the table is over the limit of " + std::to_string(max_row_count) + " rows");
    if (!header_) {
      validate_closest_candidate();
    }
    return std::move(rows_);
  }

private:
  static constexpr std::size_t absent = std::string::npos;
  static constexpr std::size_t max_preamble_line_count = 200;
  static constexpr const char *no_header_message = "found no header: a line before the numbers must name the columns";

  /// A line, split at one separator, that may name the columns.
  struct Header {
    std::size_t line_number;
    char separator;
    Fields names;
    std::vector<std::size_t> indices{}; ///< For each column, the index of its field, or `absent`.
    std::size_t missing_count = 0;      ///< Of required columns.
  };

  /// The indices of the `names` that match `column`. An exact match of --column excludes the others.
  static std::vector<std::size_t> find_matches(const Column &column, const Fields &names) {
    const std::string &header = column.header.empty() ? column.name : column.header;
    const bool is_exact = !column.header.empty() && std::count(names.begin(), names.end(), header) > 0;
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (is_exact ? names[i] == header : normalise_name(names[i]) == normalise_name(header)) {
        indices.push_back(i);
      }
    }
    return indices;
  }

  /// The separator that splits `line` to the width of `header`. NumPy writes a header with any separator.
  static std::optional<char> find_row_separator(const Header &header, const std::string &line) {
    const bool has_own_separator = header.separator != ' ' && line.find(header.separator) != std::string::npos;
    for (const char separator : header.separator + std::string(has_own_separator ? "" : separators)) {
      const auto fields = split_fields(line, separator);
      if (fields && fields->size() >= std::max<std::size_t>(2, count_filled_fields(header.names)) &&
          count_filled_fields(*fields) <= header.names.size()) {
        return separator;
      }
    }
    return std::nullopt;
  }

  static bool is_valid_row(const Header &header, const std::string &line) {
    const auto separator = find_row_separator(header, line);
    const Fields fields = split_fields(line, separator.value_or(' ')).value_or(Fields());
    return header.missing_count == 0 && separator &&
           std::all_of(header.indices.begin(), header.indices.end(),
                       [&](std::size_t index) { return index == absent || parse_number(fields[index]); });
  }

  /// Whether numbers are the majority of the fields of `line`, and enough for a row.
  bool is_numeric(const std::string &line) const {
    const auto required_count =
        std::count_if(columns_.begin(), columns_.end(), [](const Column &column) { return column.is_required; });
    return std::any_of(separators.begin(), separators.end(), [&](char separator) {
      const Fields fields = split_fields(line, separator).value_or(Fields());
      const auto count = std::count_if(fields.begin(), fields.end(), parse_number);
      return count >= required_count && std::size_t(2 * count) > std::min<std::size_t>(count_filled_fields(fields), 8);
    });
  }

  void read_line(const std::string &line) {
    if (is_blank(line)) {
      return;
    }
    if (const auto comment = strip_comment_marker(line)) {
      const auto is_row_of = [&](const Header &header) { return is_valid_row(header, line); };
      require(has_prefix(*comment, " ") ||
                  !((header_ && is_row_of(*header_)) || std::any_of(candidates_.begin(), candidates_.end(), is_row_of)),
              "this line may be a comment, or a row with a label: quote the label to read the row, or put a space "
              "after the comment marker to skip it");
      collect_candidates(*comment);
      return;
    }
    const bool is_preamble = !header_ && !has_complete_candidate() && line_number_ <= max_preamble_line_count;
    if (!is_numeric(line) && (collect_candidates(line) || is_preamble)) {
      return;
    }
    if (!header_ || !candidates_.empty()) {
      select_header(line);
    }
    rows_.push_back({line_number_, parse_row(header_.value(), line)});
  }

  bool has_complete_candidate() const {
    return std::any_of(candidates_.begin(), candidates_.end(),
                       [](const Header &header) { return header.missing_count == 0; });
  }

  /// Adds `text` to the candidates for the next row's header, and returns whether it names every required column.
  bool collect_candidates(const std::string &text) {
    bool is_complete = false;
    // The last of equal candidates is selected, so the preferred separator goes last.
    for (auto separator = separators.rbegin(); separator != separators.rend(); ++separator) {
      Header header{line_number_, *separator, split_fields(text, *separator).value_or(Fields())};
      for (const Column &column : columns_) {
        const auto matches = find_matches(column, header.names);
        header.indices.push_back(matches.empty() ? absent : matches[0]);
        header.missing_count += matches.empty() && column.is_required ? 1 : 0;
      }
      is_complete = is_complete || header.missing_count == 0;
      if (header.missing_count <= 1 || (!header_ && line_number_ <= max_preamble_line_count)) {
        candidates_.push_back(header);
      }
    }
    require(candidates_.size() <= max_preamble_line_count * separators.size(),
            "the lines that name columns are over the limit of 200 before one row");
    return is_complete;
  }

  /// Selects the header of the row `line`, from the candidates and the previous header.
  void select_header(const std::string &line) {
    if (header_) {
      candidates_.insert(candidates_.begin(), *header_);
    }
    require(!candidates_.empty(), no_header_message);
    const auto get_rank = [&](const Header &header) {
      const bool fits_row = find_row_separator(header, line).has_value();
      return std::tuple(fits_row && header.missing_count == 0, fits_row && header.missing_count <= 1,
                        columns_.size() - header.missing_count, fits_row);
    };
    Header best = *std::max_element(candidates_.rbegin(), candidates_.rend(),
                                    [&](const Header &a, const Header &b) { return get_rank(a) < get_rank(b); });
    validate_header(best);
    for (const Header &other : candidates_) {
      require(other.line_number <= best.line_number || other.missing_count > 1 || has_same_order(other, best),
              "line " + std::to_string(other.line_number) + " orders the columns differently from line " +
                  std::to_string(best.line_number) + ", but is not a complete header: correct it, or delete it");
    }
    best.separator = find_row_separator(best, line).value_or(best.separator);
    header_ = best;
    candidates_.clear();
  }

  /// Reports a missing column when no line was read as a row, as in a table with fewer fields than required columns.
  void validate_closest_candidate() const {
    require(!candidates_.empty(), no_header_message);
    const auto get_rank = [](const Header &header) {
      return std::tuple(header.missing_count, header.line_number, -std::ptrdiff_t(header.names.size()));
    };
    validate_header(*std::min_element(candidates_.begin(), candidates_.end(),
                                      [&](const Header &a, const Header &b) { return get_rank(a) < get_rank(b); }));
  }

  /// Whether the columns that both headers name are in the same order.
  static bool has_same_order(const Header &first, const Header &second) {
    for (std::size_t i = 0; i < first.indices.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (std::max({first.indices[i], first.indices[j], second.indices[i], second.indices[j]}) != absent &&
            (first.indices[i] < first.indices[j]) != (second.indices[i] < second.indices[j])) {
          return false;
        }
      }
    }
    return true;
  }

  void validate_header(const Header &header) const {
    std::string names;
    for (const std::string &name : header.names) {
      names.append(names.empty() ? "`" : ", `").append(name).append("`");
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column &column = columns_[i];
      const std::size_t index = header.indices[i];
      require(index != absent || !column.is_required,
              "the header at line " + std::to_string(header.line_number) + " has no column `" +
                  (column.header.empty() ? column.name : column.header) + "`; its columns are " + names +
                  ": choose one with --column " + column.name + "=HEADER");
      require(find_matches(column, header.names).size() <= 1, "there are two columns for `" + column.name + "`");
      require(index == absent || std::count(header.indices.begin(), header.indices.end(), index) == 1,
              "the column for `" + column.name + "` would be read under another name too");
    }
  }

  std::vector<double> parse_row(const Header &header, const std::string &line) {
    const Fields fields = split_fields(line, header.separator).value_or(Fields());
    require(fields.size() >= count_filled_fields(header.names) && count_filled_fields(fields) <= header.names.size(),
            "the row has " + std::to_string(fields.size()) + " fields, and the header at line " +
                std::to_string(header.line_number) + " has " + std::to_string(count_filled_fields(header.names)));
    std::vector<double> values;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (header.indices[i] != absent) {
        values.push_back(parse_field(fields[header.indices[i]], columns_[i].name, header.separator));
        continue;
      }
      values.push_back(std::nan(""));
      for (std::size_t j = 0; j < std::min(fields.size(), header.names.size()); ++j) {
        require(std::count(header.indices.begin(), header.indices.end(), j) > 0 || !parse_number(fields[j]),
                "the table lacks `" + columns_[i].name + "` and has unread numbers under `" + header.names[j] +
                    "`: name the column with --column NAME=HEADER, or delete it");
      }
    }
    return values;
  }

  double parse_field(const std::string &field, const std::string &column_name, char separator) {
    const std::string subject = "`" + field + "` in column `" + column_name + "` ";
    const double value = parse_number(field).value_or(std::nan(""));
    require(std::isfinite(value), subject + "is not a finite number");
    if (const std::size_t index = field.find_first_of(".,"); index != std::string::npos) {
      require(decimal_mark_ == 0 || decimal_mark_ == field[index],
              subject + "has another decimal mark than earlier numbers: use one mark, and no thousands separators");
      require(decimal_mark_ != 0 || separator == ';' || !is_ambiguous_number(field),
              subject + "may have a decimal comma or a thousands separator: write it with a decimal point");
      decimal_mark_ = field[index];
    }
    return value;
  }

  std::vector<Column> columns_;
  std::optional<Header> header_;   ///< Of the last row.
  std::vector<Header> candidates_; ///< From the lines since the last row.
  std::vector<Row> rows_;
  std::size_t line_number_ = 0;
  char decimal_mark_ = 0;
};

} // namespace table
