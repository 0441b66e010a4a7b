! The tensor closure from Fortran, on sections of arrays. It prints the same bits as the C and C++ hosts.
module tensor_threads
  use, intrinsic :: iso_c_binding
  use landau
  implicit none
contains
  subroutine run_tasks(task_count, task, task_context, context) bind(c)
    integer(c_size_t), value :: task_count
    procedure(landau_task) :: task
    type(c_ptr), value :: task_context, context
    integer(c_size_t) :: task_index
    integer, pointer :: call_count
    call c_f_pointer(context, call_count)
    call_count = call_count + 1
    !$omp parallel do num_threads(2)
    do task_index = 0, task_count - 1
      call task(task_index, task_context)
    end do
  end subroutine
end module

program tensor_calls
  use checks
  use tensor_threads
  implicit none
  integer, parameter :: nx = 40, ny = 30, mode_count = nx*ny/2
  real(dp), parameter :: means(0:9) = [4, 1, 0, 0, 6, 0, 0, 4, 0, 8]/4.0_dp
  ! One block for each component, with a ghost layer.
  real(dp) :: cells(0:nx + 1, 0:ny + 1, 1, 10) = -1
  integer(c_int32_t) :: flags = 0
  integer :: x, y, component

  do concurrent(x=0:nx - 1, y=0:ny - 1, component=0:9)
    cells(x + 1, y + 1, 1, component + 1) = means(component) + mod(7*x + 3*y*y + 5*component, 11)/128.0_dp
  end do
  call run_grid_calls()
  call run_mode_calls()
  call check_one_axis()

contains

  subroutine print_results(state)
    real(dp), intent(in) :: state(:)
    print '(i0)', (((transfer(cells(x, y, 1, component), 0_c_int64_t), component=1, 10), y=1, ny), x=1, nx)
    print '(i0)', transfer(state, [0_c_int64_t]), flags
  end subroutine

  subroutine check_error(status, cause)
    integer, intent(in) :: status
    character(len=*), intent(in) :: cause
    call check(status == LANDAU_INPUT_ERROR .and. index(landau_last_error(), cause) > 0, cause)
  end subroutine

  subroutine run_grid_calls()
    type(landau_tensor_closure) :: closure
    real(dp), allocatable :: state(:), restored(:)
    real(dp) :: interleaved(10, nx, ny), previous(10, nx, ny)
    integer(c_int8_t), allocatable :: bytes(:)
    integer, target :: call_count
    call check_error(landau_tensor_closure_create(closure, [nx, ny], [2.0_dp]), '`lengths` has 1 values')
    call check_ok(landau_tensor_closure_create(closure, [nx, ny], [2.0_dp, 3.0_dp], ['periodic', 'wall    '], &
      guide_field=[1.0_dp, 0.0_dp, 0.0_dp], task_count=4, is_column_major=.false.))
    allocate (state(landau_tensor_closure_get_state_length(closure)), source=0.0_dp)
    allocate (restored, source=state)
    call check_ok(landau_tensor_closure_advance(closure, 0.25_dp, cells(1:nx, 1:ny, :, :), state))
    interleaved = reshape(cells(1:nx, 1:ny, 1, :), shape(interleaved), order=[2, 3, 1])
    call check_ok(landau_tensor_closure_advance(closure, 0.125_dp, interleaved, state, has_components_first=.true.))
    cells(1:nx, 1:ny, 1, :) = reshape(interleaved, [nx, ny, 10], order=[3, 1, 2])
    call check_ok(landau_tensor_closure_save_state(closure, state, bytes))
    call check_ok(landau_tensor_closure_load_state(closure, bytes, restored))

    interleaved(1, 5, 4) = -1
    previous = interleaved
    call check_error(landau_tensor_closure_advance(closure, 1.0_dp, interleaved, state, has_components_first=.true.), &
      'cell [4, 3, 0]')
    call check_error(landau_tensor_closure_advance(closure, 1.0_dp, interleaved, state), 'has 30 values; expected 10')
    call check(are_bits_equal([interleaved, state], [previous, restored]), 'a rejected call writes nothing')

    call_count = 0
    call check_ok(landau_tensor_closure_advance(closure, 0.5_dp, cells(1:nx, 1:ny, 1, :), restored, flags, &
      parallel_for=run_tasks, context=c_loc(call_count)))
    call check(call_count > 0, 'the library calls `parallel_for`')
    call print_results(restored)
    call landau_tensor_closure_free(closure)
  end subroutine

  subroutine run_mode_calls()
    type(landau_tensor_closure) :: closure
    type(landau_tensor_step) :: step
    real(dp), allocatable :: state(:)
    real(dp) :: fields(6, ny, nx, 1)
    complex(dp) :: spectra(6, mode_count)
    integer(c_int64_t) :: mode_indices(3, mode_count)
    mode_indices = reshape([((x, y, 0, y=0, ny/2 - 1), x=-nx/2, nx/2 - 1)], shape(mode_indices))
    call check_ok(landau_tensor_closure_create(closure, [nx, ny], [2.0_dp, 3.0_dp], is_column_major=.false.))
    allocate (state(landau_tensor_closure_get_mode_state_length(closure, int(mode_count, c_size_t))), source=0.0_dp)
    call check_ok(landau_tensor_closure_begin_step(closure, 0.25_dp, cells(1:nx, 1:ny, :, :), fields, step))
    spectra = reshape(transfer(fields, spectra), shape(spectra))
    call check_ok(landau_tensor_closure_advance_modes(closure, step, mode_indices, spectra, state))
    fields = reshape(transfer(spectra, fields), shape(fields))
    call check_ok(landau_tensor_closure_finish_step(closure, step, fields, cells(1:nx, 1:ny, :, :), flags))
    call print_results(state)
    call landau_tensor_closure_free(closure)
  end subroutine

  ! A row as (x, 10) gives the bits of the same row as (x, 1, 1, 10).
  subroutine check_one_axis()
    type(landau_tensor_closure) :: closure
    real(dp), allocatable :: states(:, :)
    real(dp) :: row(nx, 10)
    call check_ok(landau_tensor_closure_create(closure, [nx], [2.0_dp], ['wall']))
    allocate (states(landau_tensor_closure_get_state_length(closure), 2), source=0.0_dp)
    row = cells(1:nx, 1, 1, :)
    call check_ok(landau_tensor_closure_advance(closure, 0.25_dp, row, states(:, 1)))
    call check(.not. are_bits_equal([row], [cells(1:nx, 1, 1, :)]), 'the step changes the row')
    call check_ok(landau_tensor_closure_advance(closure, 0.25_dp, cells(1:nx, 1:1, :, :), states(:, 2)))
    call check(are_bits_equal([row], [cells(1:nx, 1, 1, :)]), 'both ranks of array give the same bits')
    call landau_tensor_closure_free(closure)
  end subroutine
end program
