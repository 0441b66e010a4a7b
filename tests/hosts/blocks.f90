! A host whose variables are interleaved by cell, in blocks with ghost cells, as BATS-R-US holds them.
program blocks
  use, intrinsic :: iso_fortran_env, only: int8
  use checks
  implicit none
  integer, parameter :: RHO = 1, TE = 2, AMPLITUDE = 3, AGE = 4, WAVE = 5, HEAT = 8, RATE = 9, CELLS = 12
  real(dp), parameter :: K = 0.35d0, GHOST = -7
  real(dp) :: state(RATE, -1:CELLS + 2, 4, 3), out(6, CELLS)
  integer(int8) :: flags(2, CELLS)
  type(landau_model) :: original, model
  integer :: i, j, b

  call check_ok(landau_model_open(original, 'damping   '))
  call check_ok(landau_model_from_bytes(model, landau_model_bytes(original)))
  call check(landau_model_hash(model) == landau_model_hash(original), 'the copy has the same hash')
  call check(len(landau_model_hash(model)) == 64 .and. landau_model_engine(model) == 'table', 'provenance')
  call landau_model_free(original)

  state = GHOST
  do b = 1, size(state, 4)
    do j = 1, size(state, 3)
      do i = 1, CELLS
        state(:WAVE + 2, i, j, b) = [1 + 0.02d0*i, 0.8d0 + 0.1d0*j, 0.05d0*b, 4d0*i, 0.01d0*i, 0.1d0*j, 0.001d0*b]
      end do
      state(RHO, 5, j, b) = 0
      call query_row(state(:, 1:CELLS, j, b))
      call advance_row(state(:, CELLS:1:-1, j, b))
    end do
  end do
  call check(are_bits_equal([state(:, [-1, 0, CELLS + 1, CELLS + 2], :, :)], spread(GHOST, 1, RATE*4*4*3)), &
    'the ghost cells are unchanged')
  call pass_invalid_arguments(state(:, 1:CELLS, 1, 1))
  call landau_model_free(model)

contains

  subroutine query_row(v)
    real(dp), intent(inout) :: v(:, :)
    type(landau_cell_damping) :: d
    integer :: n
    ! The arguments are positional here and in advance_row, so that a change in their order fails.
    call check_ok(landau_query_damping(model, v(RHO, :), v(TE, :), [K], v(AMPLITUDE, :), v(AGE, :), v(RATE, :), &
      out(2, :), out(3, :), out(4, :), out(5, :), flags(2, :), out(6, :)))
    do n = 1, CELLS
      call check_ok(landau_query_cell(model, landau_cell(v(RHO, n), v(TE, n), K, v(AMPLITUDE, n), v(AGE, n)), d))
      call check(are_bits_equal([v(RATE, n), out(2:, n)], [d%damping_rate, d%frequency, d%wave_energy, d%heating_rate, &
        d%field_energy_density, d%kinetic_score]) .and. flags(2, n) == d%flags, 'the array query equals the one-cell query')
      call check((iand(d%flags, LANDAU_INVALID) /= 0) .eqv. (n == 5), 'only the empty cell is invalid')
    end do
  end subroutine

  subroutine advance_row(v)
    real(dp), intent(inout) :: v(:, :)
    type(landau_wave_state) :: waves(CELLS)
    type(landau_step_result) :: r
    integer :: n
    waves = [(landau_wave_state(v(WAVE, n), v(WAVE + 1, n), v(WAVE + 2, n)), n=1, CELLS)]
    call check_ok(landau_advance(model, 2d0, v(RHO, :), v(TE, :), [K], v(WAVE, :), v(WAVE + 1, :), v(WAVE + 2, :), &
      [1d-3], v(HEAT, :), out(1, :), flags(1, :)))
    do n = 1, CELLS
      call check_ok(landau_advance_cell(model, 2d0, landau_step_cell(v(RHO, n), v(TE, n), K, 1d-3), waves(n), r))
      call check(are_bits_equal([v(WAVE:HEAT, n), out(1, n)], [waves(n)%energy, waves(n)%weighted_age, &
        waves(n)%weighted_decay, r%heat, r%kinetic_score]) .and. flags(1, n) == r%flags, &
        'advance on a reversed section equals the one-cell advance')
    end do
  end subroutine

  subroutine pass_invalid_arguments(v)
    real(dp), intent(inout) :: v(:, :)
    type(landau_model) :: unopened
    call check_rejected(landau_query_damping(model, v(RHO, :), v(TE, :5), [K], frequency=out(1, :)), '`temperature` has 5')
    call check_rejected(landau_query_damping(model, v(RHO, :), v(TE, :), [K], frequency=out(1, :1)), '`frequency` has 1')
    call check_rejected(landau_query_damping(unopened, v(RHO, :), v(TE, :), [K], frequency=out(1, :)), '`model`')
    call check_rejected(landau_predict(model, [landau_case(1, K, 0.125)], [1d0], out), 'field_energy')
    call check_rejected(landau_model_open(unopened, options=landau_options(units='furlongs')), 'furlongs')
    call check_ok(landau_query_damping(model, v(RHO, :0), v(TE, :0), [K], frequency=out(1, :0)))
  end subroutine

  subroutine check_rejected(status, cause)
    integer, intent(in) :: status
    character(len=*), intent(in) :: cause
    call check(status == LANDAU_INPUT_ERROR .and. index(landau_last_error(), cause) > 0, cause)
  end subroutine
end program
