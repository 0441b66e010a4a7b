// The query and the time step, one thread for each cell: the twins of damping/query.rs and advance.rs.

INLINE long long get_cell_index() { return static_cast<long long>(blockIdx.x) * THREADS + threadIdx.x; }

INLINE double read_field(const Field &field) { return field.data ? field.data[get_cell_index() * field.stride] : 0; }

INLINE void write_field(const Field &field, double value) {
  if (field.data)
    field.data[get_cell_index() * field.stride] = value;
}

INLINE void write_flags(const WaveCall &call, unsigned char flags) {
  if (call.flags)
    call.flags[get_cell_index() * call.flag_stride] = flags;
}

// Marks the cell invalid, and zeroes the outputs from index `first` on.
INLINE void reject_cell(const WaveCall &call, int first) {
#pragma unroll
  for (int output = first; output < OUTPUT_COUNT; ++output)
    write_field(call.outputs[output], 0);
  write_flags(call, INVALID);
}

KERNEL(query, WaveCall call) {
  if (get_cell_index() >= call.count)
    return;
  const Tables &tables = call.tables;
  const auto &[densities, temperatures, wavenumbers, amplitudes, ages] = call.inputs;
  const auto &[damping_rate, frequency, wave_energy, heating_rate, field_energy, kinetic_score, group_velocity] =
      call.outputs;

  const double density = read_field(densities);
  const double temperature = read_field(temperatures);
  const double wavenumber = read_field(wavenumbers);
  const double amplitude = read_field(amplitudes);
  const double age = read_field(ages);
  if (!is_valid(density, temperature, wavenumber) || !is_inside(amplitude, AMPLITUDES) || !is_inside(age, TIMES)) {
    return reject_cell(call, 0);
  }
  const Plasma plasma = read_plasma(tables, density, temperature, wavenumber);
  const double t = fmin(age, MAX_TIME) * plasma.plasma_frequency;
  const double scaled_amplitude = FIELD_SCALE * density * amplitude;
  if (amplitude != 0 && !(scaled_amplitude * (1 + DRIFT * plasma.frequency) < MAX_SQRT_ENERGY * plasma.wavenumber)) {
    return reject_cell(call, 0);
  }

  const Point point = prepare_lookup_inputs(plasma.k, amplitude, t);
  const bool needs_energy = wave_energy.data || heating_rate.data || field_energy.data;
  const Decay decay = compute_decay(tables, plasma, amplitude, t, needs_energy);
  const double rate = decay.rate * plasma.plasma_frequency;
  write_field(damping_rate, rate);
  if (group_velocity.data) {
    write_field(group_velocity,
                plasma.thermal_velocity * compute_group_velocity(plasma.k, plasma.frequency, plasma.damping_rate));
  }
  if (kinetic_score.data)
    write_field(kinetic_score, convert_to_score(estimate_early_error(tables, plasma.k, point)));
  if (call.flags)
    write_flags(call, compute_flags(plasma, amplitude, t));

  const double omega = frequency.data || field_energy.data ? compute_shifted_frequency(tables, plasma, point) : 0;
  write_field(frequency, omega * plasma.plasma_frequency);
  if (!needs_energy)
    return;

  const double initial_field_energy =
      amplitude == 0 ? 0 : square(scaled_amplitude / fmax(plasma.wavenumber, MIN_POSITIVE));
  const double envelope = clamped_exp(0.5 * decay.log_energy);
  const double energy = initial_field_energy * compute_energy_to_field_ratio(plasma.frequency) * envelope * envelope;
  write_field(wave_energy, energy);
  write_field(heating_rate, 2 * rate * energy);
  if (field_energy.data) {
    write_field(field_energy, initial_field_energy * compute_field_energy_ratio(tables, plasma, amplitude, t,
                                                                                decay.log_energy, envelope, omega));
  }
}

KERNEL(advance, WaveCall call) {
  if (get_cell_index() >= call.count)
    return;
  const Tables &tables = call.tables;
  const auto &[densities, temperatures, wavenumbers, injections, powers] = call.inputs;
  const auto &[energies, weighted_ages, weighted_decays, heat, kinetic_score, unused_output, other_unused_output] =
      call.outputs;

  const double density = read_field(densities);
  const double temperature = read_field(temperatures);
  const double wavenumber = read_field(wavenumbers);
  if (!is_valid(density, temperature, wavenumber))
    return reject_cell(call, STATE_COUNT);
  const Plasma plasma = read_plasma(tables, density, temperature, wavenumber);
  const double tolerance = ROUNDING_TOLERANCE * MASS * density * square(plasma.thermal_velocity);
  const double age_scale = clamp(call.time_step * plasma.plasma_frequency, 1, MAX_TIME);
  bool are_inputs_valid = true;
  const auto read_non_negative = [&](const Field &field, const double (&domain)[2], double negative_tolerance) {
    const double value = read_field(field);
    are_inputs_valid = are_inputs_valid && is_inside(fabs(value), domain) && value >= -negative_tolerance;
    return fmax(value, 0.0);
  };
  const double existing_energy = read_non_negative(energies, ENERGIES, tolerance);
  const double weighted_age = read_non_negative(weighted_ages, TIMES, tolerance * age_scale);
  const double weighted_decay = read_non_negative(weighted_decays, TIMES, tolerance);
  const double injected = read_non_negative(injections, ENERGIES, tolerance);
  const double signed_power = read_field(powers);
  are_inputs_valid = are_inputs_valid && is_inside(fabs(signed_power), ENERGIES) &&
                     signed_power * call.time_step >= -tolerance && signed_power * call.time_step <= ENERGIES[1];
  const double power = fmax(signed_power, 0.0);
  const double start_energy = existing_energy + injected;
  const double total_energy = start_energy + __dmul_rn(power, call.time_step);
  if (!are_inputs_valid || (wavenumber == 0 && total_energy != 0))
    return reject_cell(call, STATE_COUNT);
  const double inverse_energy = 1 / fmax(start_energy, 1e-300);
  Wave wave = {start_energy, fmin(weighted_age, MAX_TIME * start_energy) * inverse_energy,
               fmin(weighted_decay, MAX_LOG_DECAY * start_energy) * inverse_energy};
  const bool is_disturbed = injected > 0 && existing_energy > MIN_EXISTING_ENERGY_RATIO * injected;
  double disturbed_age = is_disturbed ? wave.age * start_energy / fmax(existing_energy, 1e-300) : 0;
  double duration = fmin(call.time_step * plasma.plasma_frequency, MAX_TIME);
  if (power > 0 && duration > 0) {
    wave = integrate_drive(tables, plasma, wave, power / plasma.plasma_frequency, duration);
    disturbed_age = fmax(disturbed_age, wave.age);
    duration = 0;
  }

  const auto [energy, start, decay] = wave;
  const double end = fmin(start + duration, MAX_TIME);
  const double amplitude = compute_amplitude(plasma, compute_initial_energy(wave));
  const auto [first, last] = compute_decays(tables, plasma, amplitude, start, end);
  const double curve_change = last.log_energy - first.log_energy;
  const double log_excess = curve_change - decay - last.log_energy;
  const double change =
      curve_change - last.old_wave_weight * fmax(fmin(log_excess, 2 * plasma.damping_rate * (end - start)), 0.0);
  const double clamped_change = fmin(change, decay);
  const double final_energy = __dmul_rn(energy, clamped_exp(clamped_change));
  write_field(energies, final_energy);
  write_field(weighted_ages, final_energy * end);
  write_field(weighted_decays, final_energy * fmin(decay - clamped_change, MAX_LOG_DECAY));
  write_field(heat, total_energy - final_energy);

  if (kinetic_score.data) {
    const double fade_factor = fmin(clamped_exp(change - decay) * (1 / SCORE_FADE_ENERGY_RATIO), 1.0);
    const double early_error = estimate_early_error(tables, plasma.k, prepare_lookup_inputs(plasma.k, amplitude, end));
    const double late_error = estimate_late_error(plasma.damping_rate, end, last.log_energy);
    write_field(kinetic_score, fade_factor * convert_to_score(fmax(early_error, late_error)));
  }
  if (call.flags) {
    const bool is_injected = is_trapped(plasma.damping_rate, amplitude, disturbed_age);
    write_flags(call, compute_flags(plasma, amplitude, end) | (is_injected ? INJECTED : 0));
  }
}
