! landau: kinetic Landau damping for fluid plasma codes. The Fortran 2008 interface.
! Compile this file with your own compiler, and link liblandau. landau.h describes every quantity.
!
! Each function that can fail returns LANDAU_OK, or a status whose cause landau_last_error() names.
! An array may be any section, such as state(irho, :), and is not copied. An input of size 1, such as
! [k0], repeats its value. An output must not overlap another argument.
module landau
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_double_complex, c_f_pointer, c_int, c_int8_t, &
    c_int32_t, c_intptr_t, c_loc, c_null_char, c_null_ptr, c_ptr, c_size_t
  implicit none
  private

  public :: landau_version, landau_last_error
  public :: landau_model_open, landau_model_from_bytes, landau_model_free
  public :: landau_model_hash, landau_model_engine, landau_model_bytes
  public :: landau_query_damping, landau_query_cell, landau_advance, landau_advance_cell, landau_predict
  public :: landau_closure_linear, landau_closure_learned, landau_closure_free, landau_workspace_free
  public :: landau_max_history_length, landau_closure_start, landau_closure_start_from_spectrum
  public :: landau_closure_evaluate, landau_closure_coefficients, landau_closure_apply

  integer(c_int32_t), parameter, public :: LANDAU_ABI = 2

  integer, parameter, public :: LANDAU_OK = 0
  integer, parameter, public :: LANDAU_INPUT_ERROR = 1
  integer, parameter, public :: LANDAU_LIMIT_ERROR = 2
  integer, parameter, public :: LANDAU_MODEL_ERROR = 3
  integer, parameter, public :: LANDAU_ENGINE_ERROR = 4
  integer, parameter, public :: LANDAU_FILE_ERROR = 5
  integer, parameter, public :: LANDAU_INTERNAL_ERROR = 6

  ! Test a flag with iand(flags, LANDAU_INVALID) /= 0. The last is the sign bit.
  integer(c_int8_t), parameter, public :: LANDAU_EXTRAPOLATED = 1_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_INVALID = 2_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_INJECTED = 4_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_RELATIVISTIC = 8_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_DRIFT = 4_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_TRAVELLING = 8_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_DRIVEN = 16_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_LARGE_AMPLITUDE = 32_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_LIMITED = 64_c_int8_t
  integer(c_int8_t), parameter, public :: LANDAU_BACKGROUND = ibset(0_c_int8_t, 7)

  !> An open model. Any number of threads may call it at once.
  type, public :: landau_model
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> A heat-flux closure. Any number of threads may call it at once.
  type, public :: landau_closure
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> Scratch for landau_closure_evaluate, made on first use. Each thread needs its own.
  type, public :: landau_workspace
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> How to open a model. Blank names mean the defaults; the three constants are a host's own units.
  type, public :: landau_options
    character(len=32) :: engine = '', units = ''
    real(c_double) :: charge = 0, mass = 0, permittivity = 0
    integer :: device = 0
  end type

  type, bind(c), public :: landau_cell
    real(c_double) :: density, temperature, wavenumber, amplitude = 0, age = 0
  end type

  type, bind(c), public :: landau_cell_damping
    real(c_double) :: damping_rate, frequency, wave_energy, heating_rate, field_energy_density, kinetic_score
    integer(c_int8_t) :: flags
  end type

  type, bind(c), public :: landau_step_cell
    real(c_double) :: density, temperature, wavenumber, injected_energy = 0
  end type

  type, bind(c), public :: landau_wave_state
    real(c_double) :: energy = 0, weighted_age = 0, weighted_decay = 0
  end type

  type, bind(c), public :: landau_step_result
    real(c_double) :: heat, kinetic_score
    integer(c_int8_t) :: flags
  end type

  type, bind(c), public :: landau_case
    real(c_double) :: temperature = 1, wavenumber = 0, amplitude = 0
  end type

  type, bind(c), public :: landau_report
    real(c_double) :: max_rate, signal_speed
    integer(c_int8_t) :: flags
  end type

  type, bind(c), public :: landau_ripple
    real(c_double) :: wavenumber
    complex(c_double_complex) :: density = 0, velocity = 0, pressure = 0
  end type

  type, bind(c), public :: landau_coefficients
    real(c_double) :: temperature, heat_flux_gradient(3), h_rate(3), correction(3), limiter(3)
  end type

  type, bind(c), public :: landau_mode
    complex(c_double_complex) :: density, velocity_gradient, pressure, h
  end type

  type, bind(c), public :: landau_mode_rates
    complex(c_double_complex) :: heat_flux_gradient, h_rate
    integer(c_int8_t) :: flags
  end type

  ! C's {pointer, stride}. A C struct that holds only these is passed as an array of them.
  type, bind(c) :: view
    type(c_ptr) :: data
    integer(c_intptr_t) :: stride
  end type

  type, bind(c) :: c_options
    type(c_ptr) :: engine, units
    real(c_double) :: charge, mass, permittivity
    integer(c_int32_t) :: device
  end type

  type, bind(c) :: c_line
    integer(c_size_t) :: cells
    real(c_double) :: length
    type(view) :: moments(3)
    real(c_double) :: ion_velocity
  end type

  type, bind(c) :: c_spectrum
    real(c_double) :: density, pressure, drift
    integer(c_size_t) :: count
    type(c_ptr) :: ripples
  end type

  ! The arrays of one call, in C's order, and their common size.
  type :: fields
    type(view) :: views(16)
    integer :: used, status
    integer(c_size_t) :: count
    logical :: counted
  end type

  ! Options as C strings, and the struct that points to them.
  type :: held_options
    character(kind=c_char, len=33) :: engine, units
    type(c_options) :: c
  end type

  interface
    pure integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    ! Unlike c_f_pointer, it may be called from a pure function.
    pure subroutine c_copy(to, from, size) bind(c, name='memcpy')
      import
      character(kind=c_char), intent(out) :: to(*)
      type(c_ptr), value :: from
      integer(c_size_t), value :: size
    end subroutine

    pure type(c_ptr) function c_version() bind(c, name='landau_version')
      import
    end function

    pure type(c_ptr) function c_last_error() bind(c, name='landau_last_error')
      import
    end function

    integer(c_int) function c_check_size(name, size, count) bind(c, name='landau_check_size')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: size, count
    end function

    integer(c_int) function c_open(abi, name, options, model) bind(c, name='landau_model_open_abi')
      import
      integer(c_int32_t), value :: abi
      type(c_ptr), value :: name
      type(c_options), intent(in) :: options
      type(c_ptr), intent(out) :: model
    end function

    integer(c_int) function c_from_bytes(abi, bytes, size, options, model) bind(c, name='landau_model_from_bytes_abi')
      import
      integer(c_int32_t), value :: abi
      integer(c_int8_t), intent(in) :: bytes(*)
      integer(c_size_t), value :: size
      type(c_options), intent(in) :: options
      type(c_ptr), intent(out) :: model
    end function

    subroutine c_model_free(model) bind(c, name='landau_model_free')
      import
      type(c_ptr), value :: model
    end subroutine

    pure type(c_ptr) function c_hash(model) bind(c, name='landau_model_hash')
      import
      type(c_ptr), value :: model
    end function

    pure type(c_ptr) function c_engine(model) bind(c, name='landau_model_engine')
      import
      type(c_ptr), value :: model
    end function

    type(c_ptr) function c_bytes(model, size) bind(c, name='landau_model_bytes')
      import
      type(c_ptr), value :: model
      integer(c_size_t), intent(out) :: size
    end function

    integer(c_int) function c_query(model, count, cells, out) bind(c, name='landau_query_damping')
      import
      type(c_ptr), value :: model
      integer(c_size_t), value :: count
      type(view), intent(in) :: cells(*), out(*)
    end function

    integer(c_int) function c_query_cell(model, cell, out) bind(c, name='landau_query_cell')
      import
      type(c_ptr), value :: model
      type(landau_cell), intent(in) :: cell
      type(landau_cell_damping), intent(out) :: out
    end function

    integer(c_int) function c_advance(model, count, time_step, cells, states, out) bind(c, name='landau_advance')
      import
      type(c_ptr), value :: model
      integer(c_size_t), value :: count
      real(c_double), value :: time_step
      type(view), intent(in) :: cells(*), states(*), out(*)
    end function

    integer(c_int) function c_advance_cell(model, time_step, cell, state, out) bind(c, name='landau_advance_cell')
      import
      type(c_ptr), value :: model
      real(c_double), value :: time_step
      type(landau_step_cell), intent(in) :: cell
      type(landau_wave_state), intent(inout) :: state
      type(landau_step_result), intent(out) :: out
    end function

    integer(c_int) function c_predict(model, case_count, cases, time_count, times, field_energy, flags) &
        bind(c, name='landau_predict')
      import
      type(c_ptr), value :: model
      integer(c_size_t), value :: case_count, time_count
      type(landau_case), intent(in) :: cases(*)
      real(c_double), intent(in) :: times(*)
      real(c_double), intent(out) :: field_energy(*)
      integer(c_int8_t), intent(inout) :: flags
    end function

    integer(c_int) function c_linear(abi, options, closure) bind(c, name='landau_closure_linear_abi')
      import
      integer(c_int32_t), value :: abi
      type(c_options), intent(in) :: options
      type(c_ptr), intent(out) :: closure
    end function

    integer(c_int) function c_learned(model, closure) bind(c, name='landau_closure_learned')
      import
      type(c_ptr), value :: model
      type(c_ptr), intent(out) :: closure
    end function

    subroutine c_closure_free(closure) bind(c, name='landau_closure_free')
      import
      type(c_ptr), value :: closure
    end subroutine

    integer(c_int) function c_workspace_new(abi, workspace) bind(c, name='landau_workspace_new_abi')
      import
      integer(c_int32_t), value :: abi
      type(c_ptr), intent(out) :: workspace
    end function

    subroutine c_workspace_free(workspace) bind(c, name='landau_workspace_free')
      import
      type(c_ptr), value :: workspace
    end subroutine

    !> The number of doubles that can hold any history.
    pure integer(c_size_t) function landau_max_history_length() bind(c)
      import
    end function

    integer(c_int) function c_start(closure, line, history, capacity, length) bind(c, name='landau_closure_start')
      import
      type(c_ptr), value :: closure
      type(c_line), intent(in) :: line
      real(c_double), intent(out) :: history(*)
      integer(c_size_t), value :: capacity
      integer(c_size_t), intent(out) :: length
    end function

    integer(c_int) function c_start_from_spectrum(closure, spectrum, history, capacity, length) &
        bind(c, name='landau_closure_start_from_spectrum')
      import
      type(c_ptr), value :: closure
      type(c_spectrum), intent(in) :: spectrum
      real(c_double), intent(out) :: history(*)
      integer(c_size_t), value :: capacity
      integer(c_size_t), intent(out) :: length
    end function

    integer(c_int) function c_evaluate(history, length, t, line, h, out, workspace, report) &
        bind(c, name='landau_closure_evaluate')
      import
      real(c_double), intent(in) :: history(*)
      integer(c_size_t), value :: length
      real(c_double), value :: t
      type(c_line), intent(in) :: line
      type(view), value :: h
      type(view), intent(in) :: out(*)
      type(c_ptr), value :: workspace, report
    end function

    integer(c_int) function c_coefficients(history, length, t, count, wavenumbers, out, report) &
        bind(c, name='landau_closure_coefficients')
      import
      real(c_double), intent(in) :: history(*), wavenumbers(*)
      integer(c_size_t), value :: length, count
      real(c_double), value :: t
      type(landau_coefficients), intent(out) :: out(*)
      type(c_ptr), value :: report
    end function

    !> Applies one wavenumber's coefficients, limiter included, to its mode.
    integer(c_int) function landau_closure_apply(coefficients, mode, rates) bind(c)
      import
      type(landau_coefficients), intent(in) :: coefficients
      type(landau_mode), intent(in) :: mode
      type(landau_mode_rates), intent(out) :: rates
    end function
  end interface

  type(fields), parameter :: NO_FIELDS = fields(view(c_null_ptr, 0), 0, LANDAU_OK, 1, .false.)

contains

  ! Results have explicit lengths, because gfortran keeps a deferred one in a variable that threads share.

  !> The library's version.
  pure function landau_version() result(text)
    character(len=strlen(c_version())) :: text
    call copy_text(c_version(), text)
  end function

  !> The cause of this thread's last failure.
  pure function landau_last_error() result(text)
    character(len=strlen(c_last_error())) :: text
    call copy_text(c_last_error(), text)
  end function

  !> The SHA-256 of the model's file in hexadecimal, for a run's provenance.
  pure function landau_model_hash(model) result(text)
    type(landau_model), intent(in) :: model
    character(len=strlen(c_hash(model%handle))) :: text
    call copy_text(c_hash(model%handle), text)
  end function

  !> The name of the engine that runs the model.
  pure function landau_model_engine(model) result(text)
    type(landau_model), intent(in) :: model
    character(len=strlen(c_engine(model%handle))) :: text
    call copy_text(c_engine(model%handle), text)
  end function

  !> Opens the built-in model of this name, or else the file at this path. The default is 'damping'.
  integer function landau_model_open(model, name, options) result(status)
    type(landau_model), intent(out) :: model
    character(len=*), intent(in), optional :: name
    type(landau_options), intent(in), optional :: options
    type(held_options), target :: held
    character(kind=c_char, len=:), allocatable, target :: path
    call hold(options, held)
    if (present(name)) then
      path = trim(name)//c_null_char
      status = c_open(LANDAU_ABI, c_loc(path), held%c, model%handle)
    else
      status = c_open(LANDAU_ABI, c_null_ptr, held%c, model%handle)
    end if
  end function

  !> Opens a model from the contents of its file, which it copies.
  integer function landau_model_from_bytes(model, bytes, options) result(status)
    type(landau_model), intent(out) :: model
    integer(c_int8_t), intent(in) :: bytes(:)
    type(landau_options), intent(in), optional :: options
    type(held_options), target :: held
    call hold(options, held)
    status = c_from_bytes(LANDAU_ABI, bytes, size(bytes, kind=c_size_t), held%c, model%handle)
  end function

  !> The contents of the model's file, to send to other ranks.
  function landau_model_bytes(model) result(bytes)
    type(landau_model), intent(in) :: model
    integer(c_int8_t), allocatable :: bytes(:)
    integer(c_int8_t), pointer :: file(:)
    integer(c_size_t) :: length
    type(c_ptr) :: first
    first = c_bytes(model%handle, length)
    allocate (bytes(length))
    if (length == 0) return
    call c_f_pointer(first, file, [length])
    bytes(:) = file
  end function

  !> Frees a model that no thread is using.
  subroutine landau_model_free(model)
    type(landau_model), intent(inout) :: model
    call c_model_free(model%handle)
    model%handle = c_null_ptr
  end subroutine

  !> The damping of many cells. Outputs that are left out are not computed.
  integer function landau_query_damping(model, density, temperature, wavenumber, amplitude, age, damping_rate, &
      frequency, wave_energy, heating_rate, field_energy_density, flags, kinetic_score) result(status)
    type(landau_model), intent(in) :: model
    real(c_double), intent(in), target :: density(:), temperature(:), wavenumber(:)
    real(c_double), intent(in), target, optional :: amplitude(:), age(:)
    real(c_double), intent(inout), target, optional :: damping_rate(:), frequency(:), wave_energy(:), &
      heating_rate(:), field_energy_density(:), kinetic_score(:)
    integer(c_int8_t), intent(inout), target, optional :: flags(:)
    type(fields) :: f
    f = NO_FIELDS
    call add_input(f, 'density', density)
    call add_input(f, 'temperature', temperature)
    call add_input(f, 'wavenumber', wavenumber)
    call add_input(f, 'amplitude', amplitude)
    call add_input(f, 'age', age)
    call add(f, 'damping_rate', damping_rate)
    call add(f, 'frequency', frequency)
    call add(f, 'wave_energy', wave_energy)
    call add(f, 'heating_rate', heating_rate)
    call add(f, 'field_energy_density', field_energy_density)
    call add_flags(f, flags)
    call add(f, 'kinetic_score', kinetic_score)
    status = f%status
    if (status == LANDAU_OK) status = c_query(model%handle, f%count, f%views(1:5), f%views(6:12))
  end function

  !> The damping of one cell's wave.
  integer function landau_query_cell(model, cell, out) result(status)
    type(landau_model), intent(in) :: model
    type(landau_cell), intent(in) :: cell
    type(landau_cell_damping), intent(out) :: out
    status = c_query_cell(model%handle, cell, out)
  end function

  !> Advances many cells' waves, which are the three arrays from `energy` on, by a step of any length.
  integer function landau_advance(model, time_step, density, temperature, wavenumber, energy, weighted_age, &
      weighted_decay, injected_energy, heat, kinetic_score, flags) result(status)
    type(landau_model), intent(in) :: model
    real(c_double), intent(in) :: time_step
    real(c_double), intent(in), target :: density(:), temperature(:), wavenumber(:)
    real(c_double), intent(inout), target :: energy(:), weighted_age(:), weighted_decay(:)
    real(c_double), intent(in), target, optional :: injected_energy(:)
    real(c_double), intent(inout), target, optional :: heat(:), kinetic_score(:)
    integer(c_int8_t), intent(inout), target, optional :: flags(:)
    type(fields) :: f
    f = NO_FIELDS
    call add_input(f, 'density', density)
    call add_input(f, 'temperature', temperature)
    call add_input(f, 'wavenumber', wavenumber)
    call add_input(f, 'injected_energy', injected_energy)
    call add(f, 'energy', energy)
    call add(f, 'weighted_age', weighted_age)
    call add(f, 'weighted_decay', weighted_decay)
    call add(f, 'heat', heat)
    call add(f, 'kinetic_score', kinetic_score)
    call add_flags(f, flags)
    status = f%status
    if (status /= LANDAU_OK) return
    status = c_advance(model%handle, f%count, time_step, f%views(1:4), f%views(5:7), f%views(8:10))
  end function

  !> landau_advance for one cell.
  integer function landau_advance_cell(model, time_step, cell, state, out) result(status)
    type(landau_model), intent(in) :: model
    real(c_double), intent(in) :: time_step
    type(landau_step_cell), intent(in) :: cell
    type(landau_wave_state), intent(inout) :: state
    type(landau_step_result), intent(out) :: out
    status = c_advance_cell(model%handle, time_step, cell, state, out)
  end function

  !> W at each time for each case, as field_energy(time, case). `flags` gets those of all points together.
  integer function landau_predict(model, cases, times, field_energy, flags) result(status)
    type(landau_model), intent(in) :: model
    type(landau_case), intent(in) :: cases(:)
    real(c_double), intent(in) :: times(:)
    real(c_double), intent(inout) :: field_energy(:, :)
    integer(c_int8_t), intent(out), optional :: flags
    integer(c_size_t) :: case_count, time_count
    integer(c_int8_t) :: found
    case_count = size(cases, kind=c_size_t)
    time_count = size(times, kind=c_size_t)
    found = 0_c_int8_t
    status = LANDAU_OK
    call expect_size('field_energy(:, 1)', size(field_energy, 1, c_size_t), time_count, status)
    call expect_size('field_energy(1, :)', size(field_energy, 2, c_size_t), case_count, status)
    if (status == LANDAU_OK) status = c_predict(model%handle, case_count, cases, time_count, times, field_energy, found)
    if (present(flags)) flags = found
  end function

  !> The closure of linear theory. Of the options, it reads only the units.
  integer function landau_closure_linear(closure, options) result(status)
    type(landau_closure), intent(out) :: closure
    type(landau_options), intent(in), optional :: options
    type(held_options), target :: held
    call hold(options, held)
    status = c_linear(LANDAU_ABI, held%c, closure%handle)
  end function

  !> The linear closure with the correction of a model such as 'closure'. It may outlive the model.
  integer function landau_closure_learned(closure, model) result(status)
    type(landau_closure), intent(out) :: closure
    type(landau_model), intent(in) :: model
    status = c_learned(model%handle, closure%handle)
  end function

  !> Frees a closure that no thread is using.
  subroutine landau_closure_free(closure)
    type(landau_closure), intent(inout) :: closure
    call c_closure_free(closure%handle)
    closure%handle = c_null_ptr
  end subroutine

  !> Frees what a workspace holds.
  subroutine landau_workspace_free(workspace)
    type(landau_workspace), intent(inout) :: workspace
    call c_workspace_free(workspace%handle)
    workspace%handle = c_null_ptr
  end subroutine

  !> The history of a run that starts from this periodic line. A failure leaves `history` as it was.
  integer function landau_closure_start(closure, length, density, velocity, pressure, history, ion_velocity) &
      result(status)
    type(landau_closure), intent(in) :: closure
    real(c_double), intent(in) :: length
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:)
    real(c_double), allocatable, intent(inout) :: history(:)
    real(c_double), intent(in), optional :: ion_velocity
    real(c_double), allocatable :: room(:)
    integer(c_size_t) :: used
    type(fields) :: f
    call add_moments(f, density, velocity, pressure)
    status = f%status
    if (status /= LANDAU_OK) return
    allocate (room(landau_max_history_length()))
    status = c_start(closure%handle, line_of(f, length, ion_velocity), room, size(room, kind=c_size_t), used)
    if (status == LANDAU_OK) call keep(room(:used), history)
  end function

  !> landau_closure_start, from the means of n and p and the Fourier modes.
  integer function landau_closure_start_from_spectrum(closure, density, pressure, ripples, history, drift) &
      result(status)
    type(landau_closure), intent(in) :: closure
    real(c_double), intent(in) :: density, pressure
    type(landau_ripple), intent(in) :: ripples(:)
    real(c_double), allocatable, intent(inout) :: history(:)
    real(c_double), intent(in), optional :: drift
    type(landau_ripple), allocatable, target :: contiguous_ripples(:)
    real(c_double), allocatable :: room(:)
    integer(c_size_t) :: used
    type(c_spectrum) :: spectrum
    allocate (contiguous_ripples, source=ripples)
    allocate (room(landau_max_history_length()))
    spectrum = c_spectrum(density, pressure, or_zero(drift), size(ripples, kind=c_size_t), c_null_ptr)
    if (size(ripples) > 0) spectrum%ripples = c_loc(contiguous_ripples)
    status = c_start_from_spectrum(closure%handle, spectrum, room, size(room, kind=c_size_t), used)
    if (status == LANDAU_OK) call keep(room(:used), history)
  end function

  !> The closure on a periodic line, at the time `t` since its history was started.
  integer function landau_closure_evaluate(history, t, length, density, velocity, pressure, h, workspace, &
      heat_flux, heat_flux_gradient, h_rate, report, ion_velocity) result(status)
    real(c_double), intent(in) :: history(:), t, length
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:), h(:)
    type(landau_workspace), intent(inout) :: workspace
    real(c_double), intent(inout), target, optional :: heat_flux(:), heat_flux_gradient(:), h_rate(:)
    type(landau_report), intent(inout), target, optional :: report
    real(c_double), intent(in), optional :: ion_velocity
    type(fields) :: f
    call add_moments(f, density, velocity, pressure)
    call add_input(f, 'h', h)
    call add(f, 'heat_flux', heat_flux)
    call add(f, 'heat_flux_gradient', heat_flux_gradient)
    call add(f, 'h_rate', h_rate)
    status = f%status
    if (status == LANDAU_OK .and. address(workspace%handle) == 0) status = c_workspace_new(LANDAU_ABI, workspace%handle)
    if (status /= LANDAU_OK) return
    status = c_evaluate(history, size(history, kind=c_size_t), t, line_of(f, length, ion_velocity), f%views(4), &
      f%views(5:7), workspace%handle, place_of(report))
  end function

  !> The same closure mode by mode: one entry of `out` for each wavenumber.
  integer function landau_closure_coefficients(history, t, wavenumbers, out, report) result(status)
    real(c_double), intent(in) :: history(:), t, wavenumbers(:)
    type(landau_coefficients), intent(inout) :: out(:)
    type(landau_report), intent(inout), target, optional :: report
    integer(c_size_t) :: count
    count = size(wavenumbers, kind=c_size_t)
    status = LANDAU_OK
    call expect_size('out', size(out, kind=c_size_t), count, status)
    if (status /= LANDAU_OK) return
    status = c_coefficients(history, size(history, kind=c_size_t), t, count, wavenumbers, out, place_of(report))
  end function

  ! The rest converts arguments.

  pure subroutine copy_text(first, text)
    type(c_ptr), intent(in) :: first
    character(len=*), intent(out) :: text
    call c_copy(text, first, len(text, c_size_t))
  end subroutine

  subroutine hold(options, held)
    type(landau_options), intent(in), optional :: options
    type(held_options), intent(out), target :: held
    type(landau_options) :: given
    if (present(options)) given = options
    held%engine = trim(given%engine)//c_null_char
    held%units = trim(given%units)//c_null_char
    held%c = c_options(c_null_ptr, c_null_ptr, given%charge, given%mass, given%permittivity, int(given%device, c_int32_t))
    held%c%engine = c_loc(held%engine)
    held%c%units = c_loc(held%units)
  end subroutine

  ! Some compilers do not reallocate on assignment by default.
  subroutine keep(values, history)
    real(c_double), intent(in) :: values(:)
    real(c_double), allocatable, intent(out) :: history(:)
    allocate (history, source=values)
  end subroutine

  real(c_double) function or_zero(value)
    real(c_double), intent(in), optional :: value
    or_zero = 0
    if (present(value)) or_zero = value
  end function

  type(c_ptr) function place_of(report)
    type(landau_report), intent(in), target, optional :: report
    place_of = c_null_ptr
    if (present(report)) place_of = c_loc(report)
  end function

  integer(c_intptr_t) function address(place)
    type(c_ptr), intent(in) :: place
    address = transfer(place, 0_c_intptr_t)
  end function

  ! Leaves an earlier failure in `status`.
  subroutine expect_size(name, found, needed, status)
    character(len=*), intent(in) :: name
    integer(c_size_t), intent(in) :: found, needed
    integer, intent(inout) :: status
    if (status == LANDAU_OK .and. found /= needed) status = c_check_size(name//c_null_char, found, needed)
  end subroutine

  ! The first array that does not repeat sets the number of cells.
  subroutine count_cells(f, name, cells)
    type(fields), intent(inout) :: f
    character(len=*), intent(in) :: name
    integer(c_size_t), intent(in) :: cells
    if (.not. f%counted) f%count = cells
    f%counted = .true.
    call expect_size(name, cells, f%count, f%status)
  end subroutine

  subroutine add(f, name, x)
    type(fields), intent(inout) :: f
    character(len=*), intent(in) :: name
    real(c_double), target, optional :: x(:)
    integer(c_size_t) :: cells
    f%used = f%used + 1
    if (.not. present(x)) return
    cells = size(x, kind=c_size_t)
    call count_cells(f, name, cells)
    if (cells > 0) f%views(f%used)%data = c_loc(x(1))
    f%views(f%used)%stride = 1
    if (cells > 1) f%views(f%used)%stride = (address(c_loc(x(2))) - address(c_loc(x(1))))/(storage_size(x)/8)
  end subroutine

  subroutine add_input(f, name, x)
    type(fields), intent(inout) :: f
    character(len=*), intent(in) :: name
    real(c_double), intent(in), target, optional :: x(:)
    if (present(x)) then
      if (size(x, kind=c_size_t) == 1) then
        f%used = f%used + 1
        f%views(f%used)%data = c_loc(x(1))
        return
      end if
    end if
    call add(f, name, x)
  end subroutine

  subroutine add_flags(f, x)
    type(fields), intent(inout) :: f
    integer(c_int8_t), target, optional :: x(:)
    integer(c_size_t) :: cells
    f%used = f%used + 1
    if (.not. present(x)) return
    cells = size(x, kind=c_size_t)
    call count_cells(f, 'flags', cells)
    if (cells > 0) f%views(f%used)%data = c_loc(x(1))
    f%views(f%used)%stride = 1
    if (cells > 1) f%views(f%used)%stride = address(c_loc(x(2))) - address(c_loc(x(1)))
  end subroutine

  subroutine add_moments(f, density, velocity, pressure)
    type(fields), intent(out) :: f
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:)
    f = NO_FIELDS
    call add_input(f, 'density', density)
    call add_input(f, 'velocity', velocity)
    call add_input(f, 'pressure', pressure)
  end subroutine

  type(c_line) function line_of(f, length, ion_velocity)
    type(fields), intent(in) :: f
    real(c_double), intent(in) :: length
    real(c_double), intent(in), optional :: ion_velocity
    line_of = c_line(f%count, length, f%views(1:3), or_zero(ion_velocity))
  end function

end module
