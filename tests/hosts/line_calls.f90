! Prints the bits of the line closure's results, as line_calls.rs does, and checks the Fortran interface's errors.
module thread_ranks
  use, intrinsic :: iso_c_binding
  implicit none
  integer, parameter :: RANK_COUNT = 2
  real(c_double) :: messages(1000)

  interface
    ! Defined in allocation_counter.c.
    integer(c_size_t) function get_allocation_count() bind(c)
      import
    end function
  end interface

contains

  ! An all-gather between the threads of an OpenMP team. `context` points to the rank.
  integer(c_int) function gather_messages(send, receive, count, context) bind(c)
    integer(c_size_t), value :: count
    real(c_double), intent(in) :: send(count)
    real(c_double), intent(out) :: receive(*)
    type(c_ptr), value :: context
    integer, pointer :: rank
    call c_f_pointer(context, rank)
    messages(rank*count + 1:(rank + 1)*count) = send
    !$omp barrier
    receive(:RANK_COUNT*count) = messages(:RANK_COUNT*count)
    !$omp barrier
    gather_messages = 0
  end function
end module

program line_calls
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use omp_lib, only: omp_get_thread_num
  use checks
  use thread_ranks
  implicit none
  integer, parameter :: CELL_COUNT = 12, LINE_COUNT = 3
  integer, parameter :: RHO = 0, U = 1, P = 2, P_PERP = 3, B = 4, AREA = 5, WIDTH = 6
  ! The cells have two ghost cells at each end.
  real(dp) :: fields(RHO:WIDTH, -1:CELL_COUNT + 2, LINE_COUNT)
  type(landau_line_status) :: statuses(0:RANK_COUNT - 1)

  call reset_fields()
  call run_single_line(fields(:, 1:CELL_COUNT, 1))
  call reset_fields()
  call run_magnetized_batch(fields(:, 1:CELL_COUNT, :))
  call reset_fields()
  !$omp parallel num_threads(RANK_COUNT)
  call run_rank(int(omp_get_thread_num()))
  !$omp end parallel
  call print_results([fields(P, 1:CELL_COUNT, 1)], statuses(1))

contains

  subroutine reset_fields()
    integer :: field, cell, line
    fields = -1
    do concurrent(field=RHO:WIDTH, cell=1:CELL_COUNT, line=1:LINE_COUNT)
      fields(field, cell, line) = 1 + mod(7*(cell - 1) + 3*(line - 1) + 5*field, 11)/16d0
    end do
  end subroutine

  subroutine print_results(values, status)
    real(dp), intent(in) :: values(:)
    type(landau_line_status), intent(in) :: status
    print '(i0)', transfer([values, status%max_rate, real(status%flags, dp)], [0_int64])
  end subroutine

  subroutine check_error(status, expected)
    integer, intent(in) :: status
    character(len=*), intent(in) :: expected
    call check(status /= LANDAU_OK .and. index(landau_last_error(), expected) > 0, 'the error contains '//expected)
  end subroutine

  subroutine run_single_line(w)
    real(dp), intent(inout) :: w(RHO:, :)
    type(landau_line_closure) :: closure
    type(landau_model) :: model
    type(landau_line_status) :: status
    real(dp), allocatable :: state(:), previous(:)
    real(dp) :: reversed_divergence(CELL_COUNT)
    integer(c_size_t) :: allocation_count
    call check_ok(landau_line_closure_create(closure, CELL_COUNT, [0.25d0]))
    allocate (state(landau_line_closure_get_state_length(closure)), source=0d0)
    call check_ok(landau_line_closure_advance(closure, 8d0, w(RHO, :), w(U, :), w(P, :), state, status))
    call check(iand(status%flags, LANDAU_LINE_ADVECTION_LIMITED) /= 0, 'a long step sets ADVECTION_LIMITED')
    call print_results([w(P, :), state], status)
    allocation_count = get_allocation_count()
    call check_ok(landau_line_closure_evaluate(closure, w(RHO, :), w(U, :), w(P, :), state, &
      reversed_divergence(CELL_COUNT:1:-1), line_status=status))
    call check_ok(landau_line_closure_advance(closure, 1d0, w(RHO, :), [0d0], w(P, :), state))
    call check(get_allocation_count() == allocation_count, 'the calls on a line allocate nothing')
    call print_results(reversed_divergence(CELL_COUNT:1:-1), status)

    w(RHO, 8) = -2
    allocate (previous, source=[w(P, :), state])
    call check_error(landau_line_closure_advance(closure, 1d0, w(RHO, :), w(U, :), w(P, :), state), &
      '`mass_density[7]` is -2.0')
    call check_error(landau_line_closure_advance(closure, 1d0, w(B, :), w(U, 2:), w(P, :), state), &
      '`velocity` has 11 values; expected 12')
    call check_error(landau_line_closure_evaluate(closure, w(B, :), w(U, :), w(P, :), state, heat_flux=w(AREA, :)), &
      '`heat_flux` has 12 values; expected 13')
    call check_error(landau_line_closure_evaluate(closure, w(B, :), w(U, :), w(P, :), state, &
      state_rate=reversed_divergence), '`state_rate` has 12 values; expected 96')
    call check_error(landau_line_closure_advance(closure, 1d0, w(B, :), w(P, 3:3), w(P, :), state), &
      'output `pressure` overlaps `velocity`')
    call check_error(landau_line_closure_load_state(closure, [1_int8, 2_int8], state), 'not a saved state')
    call check(are_bits_equal(previous, [w(P, :), state]), 'rejected calls write nothing')
    call landau_line_closure_free(closure)
    call check_error(landau_line_closure_advance(closure, 1d0, w(B, :), w(U, :), w(P, :), state), '`closure` is NULL')
    call check_error(landau_line_closure_create(closure, 8, [1d0], 'walls'), '`lower_boundary` is "walls"')
    call check_ok(landau_model_open(model, 'closure'))
    call check_error(landau_line_closure_create(closure, 8, [1d0], model=model), '`model` is `closure`')
    call landau_model_free(model)
  end subroutine

  subroutine run_magnetized_batch(w)
    real(dp), intent(inout) :: w(RHO:, :, :)
    real(dp), parameter :: collision_rate(1, 1) = 0.5d0
    type(landau_line_closure) :: closure
    type(landau_line_status) :: status
    real(dp), allocatable :: state(:), state_rate(:)
    real(dp) :: widths(CELL_COUNT), divergences(CELL_COUNT, LINE_COUNT, 2), fluxes(2, CELL_COUNT + 1, LINE_COUNT)
    integer(int8), allocatable :: bytes(:)
    integer(c_size_t) :: allocation_count
    widths = w(WIDTH, :, 1)
    call check_ok(landau_line_closure_create(closure, CELL_COUNT, widths, 'wall', 'open', is_magnetized=.true.))
    allocate (state(LINE_COUNT*landau_line_closure_get_state_length(closure)), source=0d0)
    allocate (state_rate, mold=state)
    call check_ok(landau_line_closure_advance(closure, 0.5d0, w(RHO, :, :), w(U, :, :), w(P, :, :), state, status, &
      w(P_PERP, :, :), w(B, :, :), collision_rate, w(AREA, :, :)))
    call print_results([w(P, :, :), w(P_PERP, :, :), state], status)
    call check_ok(landau_line_closure_save_state(closure, state, bytes))
    print '(i0)', transfer(bytes(size(bytes) - 7:), 0_int64)
    state = 0
    call check_ok(landau_line_closure_load_state(closure, bytes, state))

    allocation_count = get_allocation_count()
    call check_ok(landau_line_closure_evaluate(closure, w(RHO, :, :), w(U, :, :), w(P, :, :), state, divergences(:, :, 1), &
      state_rate, fluxes(1, :, :), status, w(P_PERP, :, :), w(B, :, :), collision_rate, w(AREA, :, :), &
      divergences(:, :, 2), fluxes(2, :, :)))
    call check_ok(landau_line_closure_advance(closure, 0.5d0, w(RHO, :, :), w(U, :, :), w(P, :, :), state, &
      perpendicular_pressure=w(P_PERP, :, :), magnetic_field=w(B, :, 1:1)))
    call check(get_allocation_count() == allocation_count, 'the calls on a batch allocate nothing')
    call print_results([divergences, fluxes(1, :, :), fluxes(2, :, :), state_rate], status)
    call check_error(landau_line_closure_advance(closure, 1d0, w(RHO, :, :2), w(U, :, :), w(P, :, :), state), &
      '`mass_density(1, :)` has 2 values; expected 3')
    call landau_line_closure_free(closure)
  end subroutine

  subroutine run_rank(rank)
    integer, intent(in), target :: rank
    integer, parameter :: SEGMENT_LENGTH = CELL_COUNT/RANK_COUNT
    type(landau_line_closure) :: closure
    real(dp) :: state(8*SEGMENT_LENGTH)
    integer :: status
    state = 0
    call check_ok(landau_line_closure_create(closure, SEGMENT_LENGTH, [0.25d0], 'wall', rank=rank, rank_count=RANK_COUNT))
    associate (first => rank*SEGMENT_LENGTH + 1, last => (rank + 1)*SEGMENT_LENGTH)
      ! The velocity of rank 1 is one value short.
      status = landau_line_closure_advance(closure, 1d0, fields(RHO, first:last, 1), fields(U, first:last - rank, 1), &
        fields(P, first:last, 1), state, all_gather=gather_messages, context=c_loc(rank))
      call check_error(status, merge('`velocity` has 5', 'failed on rank 1', rank == 1))
      call check_ok(landau_line_closure_advance(closure, 0.125d0, fields(RHO, first:last, 1), fields(U, first:last, 1), &
        fields(P, first:last, 1), state, statuses(rank), all_gather=gather_messages, context=c_loc(rank)))
    end associate
    call landau_line_closure_free(closure)
  end subroutine
end program
