// The command line of landau-fluid.
#pragma once

#include <map>
#include <sstream>

#include "profile_file.hpp"

inline constexpr const char *usage = R"(Run a three-moment fluid and print the field energy W(t)

Usage: landau-fluid --closure NAME --mode K:A[:PHASE]... --t-end T [OPTIONS]

The closure:
  --closure NAME        landau's line closure: line
                        landau's ripple closure: linear or learned
                        the peers: adiabatic, hammett-perkins, relaxation or conduction
  --split               step the line closure by `advance` around each fluid step, not by `evaluate` in it
  --model MODEL         for line, a learned model such as line-closure [default: none]; for learned [default: closure]
  --coefficient C       the constant of a peer, with s the thermal speed:
                          hammett-perkins   dq/dx = C s |k| n dT [default: sqrt(8/pi)]
                          relaxation        dq/dx = C s n dT
                          conduction        q = -C n s dT/dx, limited to 0.2 p s

The case, as for `landau solve`:
  --mode K:A[:PHASE]    a term A cos(Kx + PHASE) of the density ripple; may be repeated
  --temperature T       the fluid's temperature [default: 1]
  --length L            the box's length [default: the profile's period, or the shortest for the modes and drives]
  --travelling          give each mode the drift that makes it a travelling wave
  --drive K:E:OMEGA[:DURATION[:PHASE]]
                        an external field E cos(Kx - OMEGA t + PHASE), times sin^2(pi t/DURATION) until DURATION;
                        may be repeated
  --species NAME        electron, or ion with Boltzmann electrons [default: electron]
  --temperature-ratio R T_e/T_i, for --species ion
  --profile FILE        start from this table of x, density, velocity, temperature and optionally background_density
  --column NAME=HEADER  read the profile's column NAME from the column HEADER; may be repeated
  --t-end T             the last time

Other cases:
  --walls               put walls at x = 0 and at half the period of a mirror-symmetric case
  --drift U             the electrons' velocity relative to the ions
  --shift U             the velocity of the whole plasma
  --ion-mass M          let cold ions of this mass move [default: fixed ions]
  --ion-sound           put the ripple on the cold ions too, so that it starts as ion sound

Resolution and output:
  --cells N             cells in the case's shortest period, a power of two [default: from the wavenumbers]
  --max-step DT         the longest time step [default: 0.1]
  --output-step DT      the time between rows [default: 0.1]
  --diagnostics         add the columns total_energy and flags
  --out FILE            write the table of W here [default: standard output]
  --moments FILE        write a table of t, x, density, velocity and pressure, for `landau check --moments`
)";

struct Options {
  Case problem;
  double t_end = 0, output_step = 0.1;
  bool has_diagnostics = false;
  std::string output_path, moments_path, profile_path;
};

inline double parse_bounded_number(const std::string &name, const std::string &text, double min, double max) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= min && value <= max,
          name + " must be a number from " + format_number(min) + " to " + format_number(max) + ", not `" + text + "`");
  return value;
}

/// Parses the value of --mode or --drive, which has at most `max_part_count` parts. A mode uses only the first three.
inline Drive parse_wave(const std::string &flag, const std::string &text, std::size_t max_part_count) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ':');) {
    parts.push_back(part);
  }
  require(parts.size() >= 2 && parts.size() <= max_part_count,
          flag + " takes a form such as 0.35:0.05:1.2, not `" + text + "`");
  Drive wave;
  wave.wavenumber = parse_bounded_number("the wavenumber", parts[0], -1e6, 1e6);
  require(std::abs(wave.wavenumber) >= 1e-6, "the wavenumber's magnitude must be at least 1e-6, not " + parts[0]);
  wave.amplitude = parse_bounded_number("the amplitude", parts[1], 0, flag == "--mode" ? 1 : 1e12);
  if (parts.size() > 2) {
    wave.frequency = parse_bounded_number("the third part of " + flag, parts[2], -1e6, 1e6);
  }
  if (parts.size() > 3) {
    wave.duration = parse_bounded_number("the drive's duration", parts[3], 1e-12, wave.duration);
  }
  if (parts.size() > 4) {
    wave.phase = parse_bounded_number("the drive's phase", parts[4], -1e6, 1e6);
  }
  return wave;
}

inline ClosureKind parse_closure(const std::string &name) {
  const std::map<std::string, ClosureKind> kinds{{"line", ClosureKind::line},
                                                 {"linear", ClosureKind::linear},
                                                 {"learned", ClosureKind::learned},
                                                 {"adiabatic", ClosureKind::adiabatic},
                                                 {"hammett-perkins", ClosureKind::hammett_perkins},
                                                 {"relaxation", ClosureKind::relaxation},
                                                 {"conduction", ClosureKind::conduction}};
  require(kinds.count(name) != 0,
          "--closure must be line, linear, learned, adiabatic, hammett-perkins, relaxation or conduction, not `" +
              name + "`");
  return kinds.at(name);
}

/// Rejects missing flags, and flags that do not apply together.
inline void validate_options(const Options &options) {
  const Case &problem = options.problem;
  const bool has_profile = !options.profile_path.empty();
  const bool needs_coefficient =
      problem.closure == ClosureKind::relaxation || problem.closure == ClosureKind::conduction;
  require(!problem.modes.empty() || !problem.drives.empty() || has_profile,
          "give at least one --mode, a --drive or a --profile");
  require(options.t_end > 0, "give --t-end");
  require(options.t_end / options.output_step <= 1e7, "there are over 1e7 output steps: use a longer --output-step");
  require(problem.coefficient || !needs_coefficient, "--closure relaxation and conduction need --coefficient");
  require(!problem.coefficient || needs_coefficient || problem.closure == ClosureKind::hammett_perkins,
          "--coefficient needs --closure hammett-perkins, relaxation or conduction");
  require(!problem.is_split || problem.closure == ClosureKind::line, "--split needs --closure line");
  require(!problem.is_ion_sound || problem.ion_mass > 0, "--ion-sound needs --ion-mass");
  require(!problem.has_ion_fluid() || !problem.has_ripple_closure(),
          "--closure linear and learned are for electrons: use --closure line with --species ion");
  require(problem.ion_mass == 0 || !(problem.has_ion_fluid() || has_profile),
          "--ion-mass cannot be combined with --species ion or --profile");
  require(problem.drift == 0 || !problem.has_ion_fluid(), "--drift is for electrons: use --shift with --species ion");
  require(problem.shift == 0 || !has_profile, "--shift cannot be combined with --profile: add it to `velocity`");
}

inline Options parse_options(const std::vector<std::string> &arguments) {
  Options options;
  Case &problem = options.problem;
  double cell_count = 0, coefficient = 0;
  std::string closure_name, species = "electron";
  std::vector<std::string> column_flags;
  const std::map<std::string, bool *> boolean_flags{{"--travelling", &problem.is_travelling},
                                                    {"--ion-sound", &problem.is_ion_sound},
                                                    {"--walls", &problem.has_walls},
                                                    {"--split", &problem.is_split},
                                                    {"--diagnostics", &options.has_diagnostics}};
  const std::map<std::string, std::string *> string_flags{
      {"--closure", &closure_name},         {"--species", &species},
      {"--profile", &options.profile_path}, {"--out", &options.output_path}, {"--moments", &options.moments_path}};
  const std::map<std::string, std::tuple<double *, double, double>> number_flags{
      {"--temperature", {&problem.temperature, 1e-12, 1e12}},
      {"--temperature-ratio", {&problem.temperature_ratio, 1e-12, 1e12}},
      {"--length", {&problem.length, 1e-12, 1e12}},
      {"--drift", {&problem.drift, -1e6, 1e6}},
      {"--shift", {&problem.shift, -1e6, 1e6}},
      {"--ion-mass", {&problem.ion_mass, 1, 1e12}},
      {"--coefficient", {&coefficient, 1e-12, 1e12}},
      {"--t-end", {&options.t_end, 1e-6, 1e6}},
      {"--output-step", {&options.output_step, 1e-6, 1e6}},
      {"--max-step", {&problem.max_step, 1e-6, 1}},
      {"--cells", {&cell_count, 8, 1 << 20}}};

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::size_t equals_index = arguments[i].find('=');
    const std::string flag = arguments[i].substr(0, equals_index);
    const auto read_value = [&] {
      require(equals_index != std::string::npos || i + 1 < arguments.size(), flag + " needs a value");
      return equals_index != std::string::npos ? arguments[i].substr(equals_index + 1) : arguments[++i];
    };
    if (boolean_flags.count(arguments[i]) != 0) {
      *boolean_flags.at(flag) = true;
    } else if (string_flags.count(flag) != 0) {
      *string_flags.at(flag) = read_value();
    } else if (number_flags.count(flag) != 0) {
      const auto [destination, min, max] = number_flags.at(flag);
      *destination = parse_bounded_number(flag, read_value(), min, max);
    } else if (flag == "--model") {
      problem.model = read_value();
    } else if (flag == "--mode") {
      const Drive wave = parse_wave(flag, read_value(), 3);
      problem.modes.push_back({wave.wavenumber, wave.amplitude, wave.frequency});
    } else if (flag == "--drive") {
      problem.drives.push_back(parse_wave(flag, read_value(), 5));
    } else {
      require(flag == "--column", "unknown option `" + arguments[i] + "`: see --help");
      column_flags.push_back(read_value());
    }
  }

  problem.closure = parse_closure(closure_name);
  problem.coefficient = coefficient > 0 ? std::optional(coefficient) : std::nullopt;
  problem.cell_count = std::size_t(cell_count);
  require(double(problem.cell_count) == cell_count && (problem.cell_count & (problem.cell_count - 1)) == 0,
          "--cells must be a power of two, not " + format_number(cell_count));
  require(species == "electron" || species == "ion", "--species must be electron or ion, not `" + species + "`");
  require((species == "ion") == problem.has_ion_fluid(), "--species ion and --temperature-ratio need each other");
  require(column_flags.empty() || !options.profile_path.empty(), "--column needs --profile");
  validate_options(options);
  if (!options.profile_path.empty()) {
    problem.profile = profile_file::read_profile(options.profile_path, column_flags, problem.length);
  }
  return options;
}
