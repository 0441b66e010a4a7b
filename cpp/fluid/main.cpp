// landau-fluid: runs a case, and writes its tables.
#include <iostream>

#include "fluid.hpp"
#include "options.hpp"
#include "output_file.hpp"

namespace {

/// Prints the names of `flags`, which are those of `closure`.
void print_flags(ClosureKind closure, std::uint32_t flags, double time) {
  using Names = std::map<std::uint32_t, const char *>;
  const Names ripple_names{{landau::EXTRAPOLATED, "EXTRAPOLATED"},
                           {landau::DRIFT, "DRIFT"},
                           {landau::TRAVELLING, "TRAVELLING"},
                           {landau::DRIVEN, "DRIVEN"},
                           {landau::LARGE_AMPLITUDE, "LARGE_AMPLITUDE"},
                           {landau::LIMITED, "LIMITED"},
                           {landau::BACKGROUND, "BACKGROUND"}};
  const Names line_names{{landau::LINE_NONLINEAR, "NONLINEAR"},
                         {landau::LINE_LIMITED, "LIMITED"},
                         {landau::LINE_ADVECTION_LIMITED, "ADVECTION_LIMITED"},
                         {landau::LINE_INHOMOGENEOUS, "INHOMOGENEOUS"},
                         {landau::LINE_EXTRAPOLATED, "EXTRAPOLATED"}};
  for (const auto &[bit, name] : closure == ClosureKind::line ? line_names : ripple_names) {
    if ((flags & bit) != 0) {
      std::cerr << "the closure flags " << name << " from t = " << time << '\n';
    }
  }
}

std::vector<output::Input> list_inputs(const Options &options) {
  std::vector<output::Input> inputs;
  if (options.problem.model) {
    for (const auto &path : output::list_model_files(*options.problem.model)) {
      inputs.push_back({"the model's file", path});
    }
  }
  if (!options.profile_path.empty()) {
    const std::string path = options.profile_path == "-" ? "/dev/stdin" : options.profile_path;
    if (output::fs::is_regular_file(path)) {
      inputs.push_back({"--profile", path});
    }
  }
  return inputs;
}

/// Writes a row for each of the first `cell_count` cells.
void write_moments(output::File &file, Fluid &fluid, std::size_t cell_count, double time) {
  const Moments moments = fluid.compute_moments();
  for (std::size_t i = 0; i < cell_count; ++i) {
    std::string row = format_number(time) + ',' + format_number(fluid.get_grid().get_position(i));
    for (const Field *column : {&moments.density, &moments.velocity, &moments.pressure, &moments.heat_flux}) {
      row += column->empty() ? "" : ',' + format_number((*column)[i]);
    }
    file.write(row + '\n');
  }
}

void run_case(const Options &options) {
  const Case &problem = options.problem;
  Fluid fluid(problem);
  const auto step_count = std::size_t(std::ceil(options.t_end / options.output_step * (1 - 1e-12)));
  const std::size_t output_cell_count = fluid.get_grid().cell_count / (problem.has_walls ? 2 : 1);
  const std::vector<output::Input> inputs = list_inputs(options);
  output::File energy_file("--out", options.output_path, inputs);
  std::optional<output::File> moments_file;
  if (!options.moments_path.empty()) {
    require(double(step_count + 1) * double(output_cell_count) <= 1e7,
            "--moments is over the limit of 1e7 rows: use a longer --output-step");
    moments_file.emplace("--moments", options.moments_path, inputs).require_distinct_from(energy_file);
    moments_file->write(problem.closure == ClosureKind::line ? "t,x,density,velocity,pressure,heat_flux\n"
                                                             : "t,x,density,velocity,pressure\n");
  }
  energy_file.write(options.has_diagnostics ? "t,field_energy,total_energy,flags\n" : "t,field_energy\n");
  std::uint32_t printed_flags = 0;
  for (std::size_t step = 0; step <= step_count; ++step) {
    // Rounding gives 0.3, where 3 * 0.1 is 0.30000000000000004.
    const double time = step == step_count ? options.t_end : std::round(double(step) * options.output_step * 1e9) / 1e9;
    const std::uint32_t flags = fluid.advance_to(time);
    if ((flags & ~printed_flags) != 0) {
      print_flags(problem.closure, flags & ~printed_flags, time);
      printed_flags |= flags;
    }
    std::string row = format_number(time) + ',' + format_number(fluid.compute_field_energy());
    if (options.has_diagnostics) {
      row += ',' + format_number(fluid.compute_total_energy()) + ',' + std::to_string(flags);
    }
    energy_file.write(row + '\n');
    if (moments_file) {
      write_moments(*moments_file, fluid, output_cell_count, time);
    }
  }
  if (moments_file) {
    moments_file->commit();
  }
  energy_file.commit();
}

} // namespace

int main(int argc, char **argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const auto is_help_flag = [](const std::string &argument) { return argument == "--help" || argument == "-h"; };
    if (std::any_of(arguments.begin(), arguments.end(), is_help_flag)) {
      std::cout << usage;
    } else {
      run_case(parse_options(arguments));
    }
    return 0;
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
