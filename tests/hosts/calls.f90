! Prints the bits of every call's results, as calls.c and calls.cpp do. Usage: calls MODEL_OVER_T
program calls
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use checks
  implicit none
  character(len=4096) :: name
  call get_command_argument(1, name)
  call call_model()
  call call_closure()
  call pass_values()

contains

  subroutine print_bits(values)
    real(dp), intent(in) :: values(:)
    print '(i0)', transfer(values, [0_int64])
  end subroutine

  real(dp) function flags_to_real(flags)
    integer(int8), intent(in) :: flags
    flags_to_real = modulo(int(flags), 256)
  end function

  subroutine call_model()
    type(landau_model) :: model
    type(landau_cell_damping) :: d
    type(landau_wave_state) :: state
    type(landau_step_result) :: step
    real(dp) :: energy(3, 2)
    call check_ok(landau_model_open(model, options=landau_options(charge=2, mass=3, permittivity=5)))
    call check_ok(landau_query_cell(model, landau_cell(4, 2, 0.5, 0.125, 10), d))
    call print_bits([d%damping_rate, d%frequency, d%wave_energy, d%heating_rate, d%field_energy_density, d%kinetic_score, &
      flags_to_real(d%flags)])
    state = landau_wave_state(0.25, 0.5, 0.125)
    call check_ok(landau_advance_cell(model, 3d0, landau_step_cell(4, 2, 0.5, 0.0625), state, step))
    call print_bits([state%energy, state%weighted_age, state%weighted_decay, step%heat, step%kinetic_score, &
      flags_to_real(step%flags)])
    call landau_model_free(model)

    call check_ok(landau_model_open(model, name))
    call check_ok(landau_predict(model, [landau_case(0.6d0), landau_case(1.4d0)], [0d0, 8d0, 20d0], energy))
    call print_bits([energy])
    call landau_model_free(model)
  end subroutine

  subroutine call_closure()
    type(landau_model) :: model
    type(landau_closure) :: closure
    type(landau_workspace) :: workspace
    type(landau_report) :: report
    type(landau_coefficients) :: m(1)
    type(landau_mode_rates) :: r
    real(dp), allocatable :: history(:)
    real(dp), dimension(0:15) :: n, u, p, h, a, b, c
    integer :: i
    call check_ok(landau_model_open(model, 'closure'))
    call check_ok(landau_closure_learned(closure, model))
    call landau_model_free(model)
    n = [(1 + (abs(i - 8) - 4)/64d0, i=0, 15)]
    u = (n - 1)/128
    p = n + u
    h = [(i/1024d0, i=0, 15)]
    call check_ok(landau_closure_start(closure, 18d0, n, u, p, history, ion_velocity=0.001d0))
    call check_ok(landau_closure_evaluate(history, 5d0, 18d0, n, u, p, h, workspace, a, b, c, report, 0.001d0))
    call print_bits([real(size(history), dp), a(3), b(3), c(3), report%max_rate, report%signal_speed, &
      flags_to_real(report%flags)])

    call check_ok(landau_closure_start_from_spectrum(closure, 1.5d0, 2d0, &
      [landau_ripple(0.375, (0.125, 0.0625), 0.001953125, (0.1640625, 0.0859375))], history, drift=0.015625d0))
    call check_ok(landau_closure_coefficients(history, 20d0, [0.375d0], m, report))
    call check_ok(landau_closure_apply(m(1), landau_mode(0.0625, (0, 0.03125), 0.25, (0.015625, 0.5)), r))
    call print_bits([m%temperature, m%heat_flux_gradient(2), m%h_rate(2), m%correction(2), m%limiter(2), &
      report%max_rate])
    call print_bits([real(r%heat_flux_gradient), aimag(r%heat_flux_gradient), real(r%h_rate), aimag(r%h_rate), &
      flags_to_real(r%flags)])
    call landau_workspace_free(workspace)
    call landau_closure_free(closure)
  end subroutine

  subroutine print_failure(status)
    integer, intent(in) :: status
    call print_bits([merge(0d0, 1d0, status == LANDAU_OK)])
  end subroutine

  subroutine pass_values()
    ! 0.125, 2**(-520), 2**(-1030), infinity and NaN.
    integer(int64), parameter :: BITS(5) = [ishft([1020_int64, 503_int64], 52), ishft(1_int64, 44), &
      ishft([4094_int64, 4095_int64], 51)]
    type(landau_model) :: model
    integer :: i
    call check_ok(landau_model_open(model))
    do i = 1, size(BITS)
      call pass_value(model, transfer(BITS(i), 1d0))
    end do
    call landau_model_free(model)
  end subroutine

  ! Passes `x` to each call that computes. It prints 1 for a call that fails.
  subroutine pass_value(model, x)
    type(landau_model), intent(in) :: model
    real(dp), intent(in) :: x
    type(landau_cell_damping) :: d
    type(landau_step_result) :: step
    type(landau_wave_state) :: state
    type(landau_closure) :: closure
    type(landau_workspace) :: workspace
    type(landau_ripple) :: ripples(0)
    type(landau_coefficients) :: c(1)
    type(landau_mode_rates) :: rates
    real(dp), allocatable :: history(:)
    real(dp) :: k, energy(1, 1), heat(1), wave(3), q(8), n(8)
    k = 0
    q = 0
    n = 1
    wave = [x, 0d0, 0d0]
    state%energy = x
    call check_ok(landau_query_cell(model, landau_cell(1, 1, 0.5, x, 10), d))
    call check_ok(landau_advance_cell(model, 3d0, landau_step_cell(1, 1, 0.5), state, step))
    call check_ok(landau_query_damping(model, [1d0], [1d0], [0.5d0], [x], wave_energy=energy(:, 1)))
    call check_ok(landau_advance(model, 3d0, [1d0], [1d0], [0.5d0], wave(1:1), wave(2:2), wave(3:3), heat=heat))
    call print_bits([d%wave_energy, flags_to_real(d%flags), step%heat, flags_to_real(step%flags), energy, heat])
    call print_failure(landau_find_wavenumber(model, 1d0, x, 1.25d0, k))
    call print_failure(landau_predict(model, [landau_case(1, 0.5, x)], [1d0], energy))

    call print_failure(landau_closure_linear(closure, landau_options(charge=x, mass=1, permittivity=1)))
    call landau_closure_free(closure)
    call check_ok(landau_closure_linear(closure))
    call print_failure(landau_closure_start(closure, 18d0, n, [0.5d0], n, history, x))
    call print_failure(landau_closure_start_from_spectrum(closure, 1d0, 1d0, ripples, history, x))
    call check_ok(landau_closure_start(closure, 18d0, n, [0.5d0], n, history))
    call print_failure(landau_closure_evaluate(history, 1d0, 18d0, n, [0.5d0], n, [x], workspace, h_rate=q))
    call print_failure(landau_closure_coefficients(history, x, [0.5d0], c))
    call check_ok(landau_closure_coefficients(history, 1d0, [0.5d0], c))
    call check_ok(landau_closure_apply(c(1), landau_mode(density=cmplx(x, 0, dp)), rates))
    call print_bits([k, energy, q(1), real(rates%h_rate)])
    call landau_workspace_free(workspace)
    call landau_closure_free(closure)
  end subroutine
end program
