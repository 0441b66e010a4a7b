// Reads --profile: equally spaced rows over one period, by the rules of docs/solver.md.
#pragma once

#include "case.hpp"
#include "table_reader.hpp"

namespace profile_file {

enum ColumnIndex : std::uint8_t { X, DENSITY, VELOCITY, TEMPERATURE, BACKGROUND_DENSITY, COLUMN_COUNT };
inline constexpr std::size_t max_row_count = 65536;

/// The profile's columns, with each NAME=HEADER of `column_flags` applied.
inline std::vector<table::Column> create_columns(const std::vector<std::string> &column_flags) {
  std::vector<table::Column> columns{{"x"}, {"density"}, {"velocity"}, {"temperature"}, {"background_density", false}};
  for (const std::string &flag : column_flags) {
    const std::size_t equals_index = flag.find('=');
    const std::string header =
        equals_index == std::string::npos ? "" : table::trim_blanks(flag.substr(equals_index + 1));
    require(!header.empty(), "--column takes NAME=HEADER, not `" + flag + "`");
    const auto column = std::find_if(columns.begin(), columns.end(), [&](const table::Column &candidate) {
      return table::normalise_name(candidate.name) == table::normalise_name(flag.substr(0, equals_index));
    });
    require(column != columns.end(),
            "--column " + flag + ": NAME must be x, density, velocity, temperature or background_density");
    require(column->header.empty(), "--column is given twice for `" + column->name + "`");
    column->header = header;
    column->is_required = true;
  }
  return columns;
}

/// Whether, in every column, the first and last values differ by far less than adjacent rows do.
inline bool are_ends_equal(const std::vector<table::Row> &rows) {
  const std::size_t last = rows.size() - 1;
  for (std::size_t column = DENSITY; column < COLUMN_COUNT; ++column) {
    const auto get_difference = [&](std::size_t a, std::size_t b) {
      return std::abs(rows[a].values[column] - rows[b].values[column]);
    };
    double max_difference = 0;
    for (std::size_t row = 1; row <= last; ++row) {
      max_difference = std::max(max_difference, get_difference(0, row));
    }
    const double adjacent_difference = get_difference(0, 1) + get_difference(last - 1, last);
    if (get_difference(0, last) > 0.01 * adjacent_difference + 1e-6 * max_difference) {
      return false;
    }
  }
  return true;
}

/// Returns the period of the sorted `rows`, and removes a last row that repeats the first. `length` may be 0.
inline double find_period(std::vector<table::Row> &rows, double length) {
  const double origin = rows.front().values[X];
  const double last_x = rows.back().values[X];
  const double extent = last_x - origin;
  const double spacing = extent / double(rows.size() - 1);
  const double period = extent + spacing;
  // A position may be off by a fraction of the spacing, or by the rounding of six printed digits.
  const double tolerance =
      std::max(5e-3 * spacing, std::min(1e-5 * std::max(std::abs(origin), std::abs(last_x)), 0.2 * spacing));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double expected_x = origin + double(i) * spacing;
    require(std::abs(rows[i].values[X] - expected_x) < tolerance,
            "line " + std::to_string(rows[i].line_number) + ": the rows must be equally spaced in x: expected " +
                format_number(expected_x) + ", not " + format_number(rows[i].values[X]));
  }
  if (length == 0) {
    // The centres of cells that start at x = 0 cannot include an end point.
    require(std::abs(origin - spacing / 2) <= tolerance || !are_ends_equal(rows),
            "the first and last rows have the same values, so the period is ambiguous: give --length " +
                format_number(extent) + " if they are the same point, or --length " + format_number(period));
    return period;
  }
  if (std::abs(length - period) > 2 * tolerance) {
    require(std::abs(length - extent) <= 2 * tolerance, "--length " + format_number(length) +
                                                            " is not the profile's period: its rows span " +
                                                            format_number(period));
    require(are_ends_equal(rows), "with --length " + format_number(length) +
                                      ", the first and last rows are the same point, but their values differ");
    rows.pop_back();
  }
  return length;
}

inline Profile create_profile(std::vector<table::Row> rows, const std::vector<table::Column> &columns, double length) {
  require(rows.size() >= 3, "a profile needs at least 3 rows, not " + std::to_string(rows.size()));
  std::stable_sort(rows.begin(), rows.end(), [](const auto &a, const auto &b) { return a.values[X] < b.values[X]; });
  const double period = find_period(rows, length);
  require(rows.size() <= max_row_count, "the profile is over the limit of 65536 rows");
  const bool has_background = std::any_of(rows.begin(), rows.end(),
                                          [](const auto &row) { return !std::isnan(row.values[BACKGROUND_DENSITY]); });
  const auto get_column = [&](ColumnIndex column) {
    const double min = column == VELOCITY ? -1e12 : 1e-12;
    Field values;
    for (const table::Row &row : rows) {
      values.push_back(row.values[column]);
      require(values.back() >= min && values.back() <= 1e12,
              "line " + std::to_string(row.line_number) + ": `" + columns[column].name + "` must be from " +
                  format_number(min) + " to 1e12, not " + format_number(values.back()));
    }
    return values;
  };
  Field perturbation = get_column(DENSITY);
  Field background = has_background ? get_column(BACKGROUND_DENSITY) : Field();
  // A uniform background has the mean density.
  if (std::all_of(background.begin(), background.end(), [&](double value) { return value == background[0]; })) {
    background.assign(rows.size(), compute_mean(perturbation));
  }
  add_scaled(perturbation, -1, background);
  const double origin = std::fmod(rows[0].values[X] / period, 1.0);
  return {period,
          {background, origin},
          {perturbation, origin},
          {get_column(VELOCITY), origin},
          {get_column(TEMPERATURE), origin}};
}

/// `length` is the period if the user has stated it, and otherwise 0.
inline Profile read_profile(const std::string &path, const std::vector<std::string> &column_flags, double length) {
  const std::vector<table::Column> columns = create_columns(column_flags);
  try {
    // One more row may repeat the end point.
    return create_profile(table::Reader(columns).read_rows(table::read_text(path), max_row_count + 1), columns, length);
  } catch (const std::runtime_error &error) {
    throw std::runtime_error((path == "-" ? "standard input" : path) + ": " + error.what());
  }
}

} // namespace profile_file
