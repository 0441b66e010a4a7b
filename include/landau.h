/* landau: kinetic Landau damping for fluid plasma codes. The C99 interface.
 *
 * Each field of many cells is {pointer, stride in elements}. A stride may be negative. An input with
 * stride 0 repeats one value, and NULL leaves an optional field out. An output with stride 0, or one
 * that overlaps another field, is an error.
 */

#ifndef LANDAU_H
#define LANDAU_H

/* Written by `make header` from src/ffi. */

#include <stddef.h>
#include <stdint.h>

/**
 * Laid out as C's double complex.
 */
typedef struct landau_complex {
  double re;
  double im;
} landau_complex;

/**
 * The version of these structs and functions, and of the shared library's name.
 */
#define LANDAU_ABI 2

/**
 * A flag: the answer rests on nonlinear behaviour outside the trained range.
 */
#define LANDAU_EXTRAPOLATED 1

/**
 * A flag: an input is out of its domain, or a result would overflow. The outputs are 0.
 */
#define LANDAU_INVALID 2

/**
 * A flag of `landau_advance`: energy was injected into a trapped wave.
 */
#define LANDAU_INJECTED 4

/**
 * The thermal or the resonant electrons are too fast for non-relativistic theory.
 */
#define LANDAU_RELATIVISTIC 8

/**
 * A flag of the closure: the electrons drift through the ions.
 */
#define LANDAU_DRIFT 4

/**
 * A flag of the closure: the waves did not start as a ripple at rest and at uniform temperature.
 */
#define LANDAU_TRAVELLING 8

/**
 * A flag of the closure: the line holds more energy than it started with.
 */
#define LANDAU_DRIVEN 16

/**
 * A flag of the closure: the waves started stronger than any in training.
 */
#define LANDAU_LARGE_AMPLITUDE 32

/**
 * A flag of the closure: a limiter is acting.
 */
#define LANDAU_LIMITED 64

/**
 * A flag of the closure: the mean density or pressure has left the history's. Start a new history.
 */
#define LANDAU_BACKGROUND 128

/**
 * What a call that can fail returns. After a failure, `landau_last_error` names the cause.
 */
typedef enum landau_status {
  /**
   * Success.
   */
  LANDAU_OK = 0,
  /**
   * An argument makes no sense.
   */
  LANDAU_INPUT_ERROR = 1,
  /**
   * A request is past a stated limit.
   */
  LANDAU_LIMIT_ERROR = 2,
  /**
   * The model is damaged, or does not hold what was asked of it.
   */
  LANDAU_MODEL_ERROR = 3,
  /**
   * An engine or device cannot start, or has failed.
   */
  LANDAU_ENGINE_ERROR = 4,
  /**
   * A file cannot be read.
   */
  LANDAU_FILE_ERROR = 5,
  /**
   * A fault in the library itself.
   */
  LANDAU_INTERNAL_ERROR = 6,
} landau_status;

/**
 * A heat-flux closure in a host's units. Any number of threads may call it at once.
 */
typedef struct landau_closure landau_closure;

/**
 * An open model. Any number of threads may call it at once.
 */
typedef struct landau_model landau_model;

/**
 * Plans and scratch arrays for `landau_closure_evaluate`. It never affects a result. Each thread
 * needs its own.
 */
typedef struct landau_workspace landau_workspace;

/**
 * How to open a model. All zeros, or NULL in its place, means the defaults.
 */
typedef struct landau_options {
  /**
   * "table", "ort", "ort-cuda" or "cuda". NULL means "table", or "ort" for an imported model.
   */
  const char *engine;
  /**
   * "normalised", "si", "si-ev" or "cgs". NULL means "normalised", or the three constants below.
   */
  const char *units;
  /**
   * e, in the host's own units.
   */
  double charge;
  /**
   * m, likewise.
   */
  double mass;
  /**
   * epsilon_0, likewise.
   */
  double permittivity;
  /**
   * The CUDA device of the engines that use one.
   */
  int32_t device;
} landau_options;

/**
 * An array that the library reads.
 */
typedef struct landau_input {
  /**
   * The first cell's value, or NULL to leave the field out.
   */
  const double *data;
  /**
   * Elements from one cell to the next. It may be negative; 0 repeats one value.
   */
  ptrdiff_t stride;
} landau_input;

/**
 * The electrons on a periodic line of at least 8 equal cells.
 */
typedef struct landau_line {
  /**
   * The number of cells.
   */
  size_t cells;
  /**
   * The period.
   */
  double length;
  /**
   * n.
   */
  struct landau_input density;
  /**
   * u.
   */
  struct landau_input velocity;
  /**
   * p = P_xx.
   */
  struct landau_input pressure;
  /**
   * The ions' mean velocity, against which drift is judged.
   */
  double ion_velocity;
} landau_line;

/**
 * One Fourier mode of the initial state. Each amplitude X stands for Re X exp(ikx).
 */
typedef struct landau_ripple {
  /**
   * k, which is positive.
   */
  double wavenumber;
  /**
   * The amplitude of δn.
   */
  landau_complex density;
  /**
   * The amplitude of u.
   */
  landau_complex velocity;
  /**
   * The amplitude of δp.
   */
  landau_complex pressure;
} landau_ripple;

/**
 * An initial state, for a host that has its own FFT.
 */
typedef struct landau_spectrum {
  /**
   * The mean of n.
   */
  double density;
  /**
   * The mean of p.
   */
  double pressure;
  /**
   * The electrons' mean velocity less the ions'.
   */
  double drift;
  /**
   * The number of modes.
   */
  size_t count;
  /**
   * The modes, each k once and in any order. Empty ones may be left out.
   */
  const struct landau_ripple *ripples;
} landau_spectrum;

/**
 * An array that the library writes.
 */
typedef struct landau_output {
  /**
   * The first cell's place, or NULL to leave the field out.
   */
  double *data;
  /**
   * Elements from one cell to the next. It may be negative, but not 0.
   */
  ptrdiff_t stride;
} landau_output;

/**
 * Where the closure on a line puts its fields. Each that is left out saves a transform.
 */
typedef struct landau_line_output {
  /**
   * q = m times the integral of (v - u)^3 f dv: twice the heat term of an energy flux. Its mean is 0.
   */
  struct landau_output heat_flux;
  /**
   * dq/dx, which sums to 0.
   */
  struct landau_output heat_flux_gradient;
  /**
   * dh/dt, advection included.
   */
  struct landau_output h_rate;
} landau_line_output;

/**
 * What an evaluation says besides its fields.
 */
typedef struct landau_report {
  /**
   * The largest rate in the closed equations, per unit time. An explicit step must resolve it.
   */
  double max_rate;
  /**
   * The largest speed of a signal relative to the fluid, in place of the adiabatic √(3p/mn).
   */
  double signal_speed;
  /**
   * 0, or bits of `flags`.
   */
  uint8_t flags;
} landau_report;

/**
 * The closure at one k and time. Each row holds the factors of θ = δp − T δn, ∂x u and h.
 */
typedef struct landau_coefficients {
  /**
   * T = p/n of the history's background, an energy.
   */
  double temperature;
  /**
   * Gives the linear closure's ∂x q.
   */
  double heat_flux_gradient[3];
  /**
   * Gives ∂t h in the frame of the electrons' mean flow U. Add −ikU h for the host's frame.
   */
  double h_rate[3];
  /**
   * Gives the learned correction to ∂x q, which the limiter weights. It is 0 but for the waves.
   */
  double correction[3];
  /**
   * The factors of |δn|², |∂x u|² and |θ|² in the limiter's load, for amplitudes X in
   * Re X exp(ikx). The correction's weight is 1 − 3s² + 2s³, with s = load − 1 held from 0 to 1.
   */
  double limiter[3];
} landau_coefficients;

/**
 * One Fourier mode during a run. Each amplitude X stands for Re X exp(ikx).
 */
typedef struct landau_mode {
  /**
   * Of n.
   */
  landau_complex density;
  /**
   * Of du/dx.
   */
  landau_complex velocity_gradient;
  /**
   * Of p.
   */
  landau_complex pressure;
  /**
   * Of h.
   */
  landau_complex h;
} landau_mode;

/**
 * What the closure gives for one mode.
 */
typedef struct landau_mode_rates {
  /**
   * ∂x q.
   */
  landau_complex heat_flux_gradient;
  /**
   * ∂t h, in the frame of the electrons' mean flow.
   */
  landau_complex h_rate;
  /**
   * 0 or `LIMITED`.
   */
  uint8_t flags;
} landau_mode_rates;

/**
 * An array of flags that the library writes.
 */
typedef struct landau_flag_output {
  /**
   * The first cell's place, or NULL to leave the flags out.
   */
  uint8_t *data;
  /**
   * Bytes from one cell to the next. It may be negative, but not 0.
   */
  ptrdiff_t stride;
} landau_flag_output;

/**
 * The cells of a damping query, in the model's units.
 */
typedef struct landau_cells {
  /**
   * The electrons' n.
   */
  struct landau_input density;
  /**
   * Their T = P_xx/n.
   */
  struct landau_input temperature;
  /**
   * k. Its sign is ignored.
   */
  struct landau_input wavenumber;
  /**
   * The relative density perturbation A when the wave was excited. Optional: 0 is linear theory.
   */
  struct landau_input amplitude;
  /**
   * The time since then. Optional.
   */
  struct landau_input age;
} landau_cells;

/**
 * Where a damping query puts its answers. Each is optional.
 */
typedef struct landau_damping {
  /**
   * gamma: positive when the wave decays.
   */
  struct landau_output damping_rate;
  /**
   * omega, with the shift that trapping causes.
   */
  struct landau_output frequency;
  /**
   * U, per volume: dU/dt = -2 gamma U.
   */
  struct landau_output wave_energy;
  /**
   * 2 gamma U.
   */
  struct landau_output heating_rate;
  /**
   * epsilon_0 <E^2>/2, oscillations included.
   */
  struct landau_output field_energy_density;
  /**
   * Each cell's flags.
   */
  struct landau_flag_output flags;
  /**
   * From 0 to 1: how far linear theory is from kinetic theory for this wave.
   */
  struct landau_output kinetic_score;
} landau_damping;

/**
 * A cell that holds a Langmuir wave, in the model's units.
 */
typedef struct landau_cell {
  /**
   * The electrons' n.
   */
  double density;
  /**
   * Their T = P_xx/n.
   */
  double temperature;
  /**
   * k. Its sign is ignored.
   */
  double wavenumber;
  /**
   * A = δn/n when the wave was excited; 0 for linear theory.
   */
  double amplitude;
  /**
   * The time since then.
   */
  double age;
} landau_cell;

/**
 * The answer for one cell, in the model's units.
 */
typedef struct landau_cell_damping {
  /**
   * γ: positive when the wave decays, and negative while trapped electrons give energy back.
   */
  double damping_rate;
  /**
   * ω, with the shift that trapping causes.
   */
  double frequency;
  /**
   * U, per volume and smooth over wave periods: dU/dt = −2γU.
   */
  double wave_energy;
  /**
   * 2γU, the power per volume that the electrons gain.
   */
  double heating_rate;
  /**
   * ε0⟨E²⟩/2, oscillations included.
   */
  double field_energy_density;
  /**
   * e/√(1 + e²), where e is the relative L2 error of linear theory's field energy for this wave.
   */
  double kinetic_score;
  /**
   * Bits from `flags`.
   */
  uint8_t flags;
} landau_cell_damping;

/**
 * The plasma during a time step, in the model's units.
 */
typedef struct landau_step_cells {
  /**
   * The electrons' n.
   */
  struct landau_input density;
  /**
   * Their T = P_xx/n.
   */
  struct landau_input temperature;
  /**
   * k. Its sign is ignored.
   */
  struct landau_input wavenumber;
  /**
   * Wave energy per volume that is added at the step's start. Optional.
   */
  struct landau_input injected_energy;
} landau_step_cells;

/**
 * The cells' waves, which a step reads and updates. All 0 means no wave.
 */
typedef struct landau_wave_states {
  /**
   * U, per volume.
   */
  struct landau_output energy;
  /**
   * U times the wave's age in plasma times.
   */
  struct landau_output weighted_age;
  /**
   * U ln(U0/U).
   */
  struct landau_output weighted_decay;
} landau_wave_states;

/**
 * Where a step puts its results. Each is optional.
 */
typedef struct landau_step_results {
  /**
   * The energy per volume that the electrons gained.
   */
  struct landau_output heat;
  /**
   * From 0 to 1: how far linear theory is from kinetic theory for this wave.
   */
  struct landau_output kinetic_score;
  /**
   * Each cell's flags.
   */
  struct landau_flag_output flags;
} landau_step_results;

/**
 * A cell's plasma during a step.
 */
typedef struct landau_step_cell {
  /**
   * The electrons' n.
   */
  double density;
  /**
   * Their T = P_xx/n.
   */
  double temperature;
  /**
   * k. Its sign is ignored.
   */
  double wavenumber;
  /**
   * Wave energy per volume that is added at the step's start.
   */
  double injected_energy;
} landau_step_cell;

/**
 * A cell's wave. All three are per volume and never negative, and all 0 means no wave.
 *
 * The second and third are weighted by the energy, so any sum of states with positive weights is a
 * state: that of a wave of the mean age and decay.
 */
typedef struct landau_wave_state {
  /**
   * U.
   */
  double energy;
  /**
   * U ∫ω_p dt, over the wave's life.
   */
  double weighted_age;
  /**
   * U ln(U0/U).
   */
  double weighted_decay;
} landau_wave_state;

/**
 * What a step gives for one cell.
 */
typedef struct landau_step_result {
  /**
   * The energy per volume that the electrons gained. It is negative while trapped electrons
   * give energy back, but never by more than the wave has given them.
   */
  double heat;
  /**
   * As in `Damping`, but fading to 0 once the wave has died.
   */
  double kinetic_score;
  /**
   * Bits from `flags`.
   */
  uint8_t flags;
} landau_step_result;

/**
 * An initial state for `Model::predict`, with n = e = m = ε0 = 1 whatever the model's units.
 */
typedef struct landau_case {
  /**
   * T.
   */
  double temperature;
  /**
   * k, for a wave model. A model over T has its own modes, and takes 0 here.
   */
  double wavenumber;
  /**
   * A, likewise.
   */
  double amplitude;
} landau_case;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, such as "0.1.0".
 */
const char *landau_version(void);

/**
 * Fails unless the array `name` has `count` values. It is for bindings whose arrays know their sizes,
 * such as the Fortran module, so that their mistakes reach `landau_last_error` too.
 */
enum landau_status landau_check_size(const char *name, size_t size, size_t count);

/**
 * What `landau_closure_linear` calls, with the header's `LANDAU_ABI`.
 */
enum landau_status landau_closure_linear_abi(uint32_t abi,
                                             const struct landau_options *options,
                                             struct landau_closure **closure);

/**
 * The linear closure with the nonlinear correction of a model such as "closure", in the model's
 * units. `closure` is out, and may outlive the model.
 */
enum landau_status landau_closure_learned(const struct landau_model *model, struct landau_closure **closure);

/**
 * Frees a closure that no thread is using. NULL is allowed.
 */
void landau_closure_free(struct landau_closure *closure);

/**
 * What `landau_workspace_new` calls, with the header's `LANDAU_ABI`.
 */
enum landau_status landau_workspace_new_abi(uint32_t abi, struct landau_workspace **workspace);

/**
 * Frees a workspace. NULL is allowed.
 */
void landau_workspace_free(struct landau_workspace *workspace);

/**
 * The number of doubles that can hold any history.
 */
size_t landau_max_history_length(void);

/**
 * Writes the history of a run that starts from this line: a plain array, which the host may checkpoint
 * and use with no model. Times count from here. `length` is out, even if `capacity` is too small for it.
 */
enum landau_status landau_closure_start(const struct landau_closure *closure,
                                        const struct landau_line *line,
                                        double *history,
                                        size_t capacity,
                                        size_t *length);

/**
 * `landau_closure_start`, from a spectrum.
 */
enum landau_status landau_closure_start_from_spectrum(const struct landau_closure *closure,
                                                      const struct landau_spectrum *spectrum,
                                                      double *history,
                                                      size_t capacity,
                                                      size_t *length);

/**
 * The closure on a line, at the time `t` since its history was started. The field `h` has the units of
 * dq/dx; it starts at 0, and the host advances it with its other moments. `report` is out, or NULL.
 */
enum landau_status landau_closure_evaluate(const double *history,
                                           size_t history_length,
                                           double t,
                                           const struct landau_line *line,
                                           struct landau_input h,
                                           const struct landau_line_output *out,
                                           struct landau_workspace *workspace,
                                           struct landau_report *report);

/**
 * The same closure mode by mode. `out` gets one entry for each wavenumber. `report` is out, or NULL.
 */
enum landau_status landau_closure_coefficients(const double *history,
                                               size_t history_length,
                                               double t,
                                               size_t count,
                                               const double *wavenumbers,
                                               struct landau_coefficients *out,
                                               struct landau_report *report);

/**
 * Applies one wavenumber's coefficients, limiter included, to its mode. `rates` is out.
 */
enum landau_status landau_closure_apply(const struct landau_coefficients *coefficients,
                                        const struct landau_mode *mode,
                                        struct landau_mode_rates *rates);

/**
 * What `landau_model_open` calls, with the header's `LANDAU_ABI`.
 */
enum landau_status landau_model_open_abi(uint32_t abi,
                                         const char *name,
                                         const struct landau_options *options,
                                         struct landau_model **model);

/**
 * What `landau_model_from_bytes` calls, with the header's `LANDAU_ABI`.
 */
enum landau_status landau_model_from_bytes_abi(uint32_t abi,
                                               const void *bytes,
                                               size_t size,
                                               const struct landau_options *options,
                                               struct landau_model **model);

/**
 * Frees a model that no thread is using. NULL is allowed.
 */
void landau_model_free(struct landau_model *model);

/**
 * The SHA-256 of the model's file in hexadecimal, for a run's provenance. The model owns it.
 */
const char *landau_model_hash(const struct landau_model *model);

/**
 * The name of the engine that runs the model. The model owns it.
 */
const char *landau_model_engine(const struct landau_model *model);

/**
 * The contents of the model's file, which the model owns, to send to other ranks. `size` is out.
 */
const void *landau_model_bytes(const struct landau_model *model, size_t *size);

/**
 * The damping of `count` cells. A bad cell is flagged, and spoils no other.
 */
enum landau_status landau_query_damping(const struct landau_model *model,
                                        size_t count,
                                        const struct landau_cells *cells,
                                        const struct landau_damping *out);

/**
 * The damping of one cell's wave, into `out`.
 */
enum landau_status landau_query_cell(const struct landau_model *model,
                                     const struct landau_cell *cell,
                                     struct landau_cell_damping *out);

/**
 * Advances the waves of `count` cells by a step of any length. `states` are in and out. An invalid
 * cell is flagged and keeps its state.
 */
enum landau_status landau_advance(const struct landau_model *model,
                                  size_t count,
                                  double time_step,
                                  const struct landau_step_cells *cells,
                                  const struct landau_wave_states *states,
                                  const struct landau_step_results *out);

/**
 * `landau_advance` for one cell. `state` is in and out.
 */
enum landau_status landau_advance_cell(const struct landau_model *model,
                                       double time_step,
                                       const struct landau_step_cell *cell,
                                       struct landau_wave_state *state,
                                       struct landau_step_result *out);

/**
 * W, the integral of E^2 over the box, for each case at each time: one whole curve after another,
 * into `field_energy`. Unless NULL, `flags` gets those of all the points together.
 */
enum landau_status landau_predict(const struct landau_model *model,
                                  size_t case_count,
                                  const struct landau_case *cases,
                                  size_t time_count,
                                  const double *times,
                                  double *field_energy,
                                  uint8_t *flags);

/**
 * The cause of this thread's last failure, or "". It is valid until this thread's next failure.
 */
const char *landau_last_error(void);

/**
 * `landau_query_damping` on arrays in device memory, for a model on the "cuda" engine.
 *
 * It queues one kernel in `stream`, a `cudaStream_t` or NULL, and returns. `cells` and `out`
 * themselves are in the host's memory. Their arrays must stay valid until the stream has run it.
 */
enum landau_status landau_query_damping_on_device(const struct landau_model *model,
                                                  size_t count,
                                                  const struct landau_cells *cells,
                                                  const struct landau_damping *out,
                                                  void *stream);

/**
 * `landau_advance` on arrays in device memory, queued like `landau_query_damping_on_device`.
 */
enum landau_status landau_advance_on_device(const struct landau_model *model,
                                            size_t count,
                                            double time_step,
                                            const struct landau_step_cells *cells,
                                            const struct landau_wave_states *states,
                                            const struct landau_step_results *out,
                                            void *stream);

/**
 * W of a model over T at each temperature and time, one whole curve after another, on arrays in
 * device memory. It is queued like `landau_query_damping_on_device`. A temperature or a time outside
 * the model's range gives NaN.
 */
enum landau_status landau_predict_on_device(const struct landau_model *model,
                                            size_t case_count,
                                            const double *temperatures,
                                            size_t time_count,
                                            const double *times,
                                            double *field_energy,
                                            void *stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LANDAU_H */

#ifndef LANDAU_H_INLINE
#define LANDAU_H_INLINE

/**
 * Opens the built-in model of this name, or else the file at this path. NULL means "damping".
 * `model` is out, and is NULL after a failure.
 */
static inline landau_status landau_model_open(const char *name, const landau_options *options,
                                              landau_model **model) {
  return landau_model_open_abi(LANDAU_ABI, name, options, model);
}

/**
 * Opens a model from the contents of its file, which it copies.
 */
static inline landau_status landau_model_from_bytes(const void *bytes, size_t size,
                                                    const landau_options *options, landau_model **model) {
  return landau_model_from_bytes_abi(LANDAU_ABI, bytes, size, options, model);
}

/**
 * The closure of linear theory, into `closure`. Of the options, it reads only the units.
 */
static inline landau_status landau_closure_linear(const landau_options *options, landau_closure **closure) {
  return landau_closure_linear_abi(LANDAU_ABI, options, closure);
}

/**
 * An empty workspace, into `workspace`.
 */
static inline landau_status landau_workspace_new(landau_workspace **workspace) {
  return landau_workspace_new_abi(LANDAU_ABI, workspace);
}

#endif
