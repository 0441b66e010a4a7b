// A step under a constant injected power: the twin of damping/drive.rs, which explains the method.

struct Wave {
  double energy, age, decay;
};

struct Substep {
  Wave wave;
  double injected_fraction, residence_time;
};

INLINE double compute_initial_energy(const Wave &wave) { return wave.energy * clamped_exp(wave.decay); }

INLINE double compute_amplitude(const Plasma &plasma, double initial_energy) {
  const double field_energy = initial_energy / compute_energy_to_field_ratio(plasma.frequency);
  return sqrt(field_energy) * plasma.wavenumber / (FIELD_SCALE * plasma.density);
}

struct DecayPair {
  Decay start, end;
};

// One copy of the code serves both ages, so that a step of 0 leaves the state bit-identical.
INLINE DecayPair compute_decays(const Tables &tables, const Plasma &plasma, double amplitude, double start_age,
                                double end_age) {
  DecayPair pair = {};
#pragma unroll 1
  for (int index = 0; index < 2; ++index) {
    pair.start = pair.end;
    pair.end = compute_decay(tables, plasma, amplitude, fmin(index == 0 ? start_age : end_age, MAX_TIME));
  }
  return pair;
}

INLINE Substep solve_substep(const Wave &wave, double power, double loss_rate, double length) {
  const double diluted_decay = wave.decay * wave.energy / fmax(wave.energy + power * length, 1e-300);
  const double exponent = fmax(loss_rate * length, -diluted_decay);
  const double survival = clamped_exp(-exponent);
  double mean, moment;
  if (fabs(exponent) < SERIES_LIMIT) {
    moment = evaluate_polynomial(exponent, MOMENT_SERIES);
    mean = survival + exponent * moment;
  } else {
    mean = (1 - survival) / exponent;
    moment = (mean - survival) / exponent;
  }
  const double old_energy = wave.energy * survival;
  const double energy = old_energy + power * length * mean;
  const double old_fraction = old_energy / fmax(energy, 1e-300);
  const double residence_fraction = old_fraction + power * length * moment / fmax(energy, 1e-300);
  const double residence_time = residence_fraction * length;
  const double decay = clamp(old_fraction * wave.decay + residence_fraction * exponent, 0, MAX_LOG_DECAY);
  return {{energy, old_fraction * wave.age + residence_time, decay}, 1 - old_fraction, residence_time};
}

INLINE bool is_steady(const Wave &wave, double power, double loss_rate) {
  return fabs(loss_rate * wave.energy - power) < SUBSTEP_TOLERANCE * power &&
         fabs(loss_rate * wave.age - 1) < SUBSTEP_TOLERANCE && fabs(wave.decay - 1) < SUBSTEP_TOLERANCE;
}

INLINE Wave integrate_drive(const Tables &tables, const Plasma &plasma, Wave wave, double power, double duration) {
  const double linear_loss_rate = 2 * plasma.damping_rate;
  double predicted_loss_rate = linear_loss_rate;
  double length = duration;
  double remaining_time = duration;
  double min_length = MIN_SUBSTEP_FRACTION / (1 + linear_loss_rate);
  double turnovers = 0;
#pragma unroll 1
  while (true) {
    const Substep prediction = solve_substep(wave, power, predicted_loss_rate, length);
    const double initial_energy = 0.5 * (compute_initial_energy(wave) + compute_initial_energy(prediction.wave));
    const auto [start, end] =
        compute_decays(tables, plasma, compute_amplitude(plasma, initial_energy), wave.age, prediction.wave.age);
    const double age_change = prediction.wave.age - wave.age;
    const double curve_loss_rate =
        fabs(age_change) < MIN_SECANT_AGE ? start.rate + end.rate : (start.log_energy - end.log_energy) / age_change;

    const double injected = power * length;
    const double deficit = -end.log_energy * (wave.energy + injected) - wave.decay * wave.energy;
    const double exponent = deficit / fmax(wave.energy + 0.5 * injected, 1e-300);
    const double max_exponent = end.old_wave_weight * linear_loss_rate * length;
    const double loss_rate = curve_loss_rate + clamp(exponent - curve_loss_rate * length, 0, max_exponent) / length;
    const Substep result = solve_substep(wave, power, loss_rate, length);

    const double residence_time = fmax(result.residence_time, prediction.residence_time);
    const double injected_fraction = fmax(result.injected_fraction, prediction.injected_fraction);
    const double prediction_error = fabs(loss_rate - predicted_loss_rate);
    const double age_error = fabs(2 * end.rate - curve_loss_rate);
    const double energy_change = (result.wave.energy - wave.energy) / fmax(result.wave.energy + wave.energy, 1e-300);
    const double energy_error = fmin(fabs(loss_rate - linear_loss_rate), fabs(loss_rate)) * square(energy_change);
    const double error = injected_fraction * residence_time * (prediction_error + age_error + energy_error);

    if (error > SUBSTEP_TOLERANCE && length > min_length) {
      length = fmin(length, MAX_RESIDENCE_TIMES * prediction.residence_time);
    } else {
      wave = result.wave;
      remaining_time -= length;
      turnovers += clamp(loss_rate, 0, power / fmax(wave.energy, 1e-160)) * length;
      if (remaining_time <= 0 || turnovers > MAX_TURNOVERS || is_steady(wave, power, loss_rate))
        return {wave.energy, fmin(wave.age, MAX_TIME), wave.decay};
    }
    const double factor = SUBSTEP_SAFETY_FACTOR * sqrt(sqrt(SUBSTEP_TOLERANCE / fmax(error, 1e-30)));
    min_length *= MIN_SUBSTEP_GROWTH;
    length = fmin(fmax(length * clamp(factor, SUBSTEP_FACTORS[0], SUBSTEP_FACTORS[1]), min_length), remaining_time);
    predicted_loss_rate = loss_rate;
  }
}
