! The line closure's time from Fortran. compare.py describes the arguments, the line and the output.
program line_time
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use landau
  implicit none
  character(len=20) :: argument
  integer :: argument_index, cell_count

  print '(a)', 'ns a cell: cells, evaluate, advance'
  do argument_index = 1, command_argument_count()
    call get_command_argument(argument_index, argument)
    read (argument, *) cell_count
    call print_times()
  end do

contains

  subroutine check_status(status)
    integer, intent(in) :: status
    if (status == LANDAU_OK) return
    write (error_unit, *) landau_last_error()
    error stop
  end subroutine

  function create_wave(mean, phase) result(values)
    real(dp), intent(in) :: mean, phase
    real(dp), allocatable :: values(:)
    integer :: i
    allocate (values(cell_count))
    do i = 1, cell_count
      values(i) = mean + 0.01d0*sin(acos(-1d0)*(i - 1)/8 + phase)
    end do
  end function

  subroutine print_times()
    integer, parameter :: EVALUATE = 1, ADVANCE = 2
    real(dp), parameter :: CFL_STEP = 1/(0.11d0 + sqrt(3d0))
    type(landau_line_closure) :: closure
    real(dp), allocatable, dimension(:) :: density, velocity, initial_pressure, pressure, divergence, state, state_rate
    real(dp) :: min_times(2), start_time, end_time
    integer :: operation, batch, call_index, call_count

    call check_status(landau_line_closure_create(closure, cell_count, [1d0], 'periodic'))
    allocate (density, source=create_wave(1d0, 0d0))
    allocate (velocity, source=create_wave(0.1d0, 1d0))
    allocate (initial_pressure, source=create_wave(1d0, 2d0))
    allocate (pressure(cell_count), divergence(cell_count), source=0d0)
    allocate (state(landau_line_closure_get_state_length(closure)), source=0d0)
    allocate (state_rate, source=state)
    call_count = max(1, 4096/cell_count)
    min_times = huge(1d0)
    do operation = ADVANCE, EVALUATE, -1
      do batch = 1, max(3, 1000000/(call_count*cell_count))
        call cpu_time(start_time)
        do call_index = 1, call_count
          if (operation == ADVANCE) then
            pressure(:) = initial_pressure
            call check_status(landau_line_closure_advance(closure, CFL_STEP, density, velocity, pressure, state))
          else
            call check_status(landau_line_closure_evaluate(closure, density, velocity, pressure, state, divergence, state_rate))
          end if
        end do
        call cpu_time(end_time)
        min_times(operation) = min(min_times(operation), end_time - start_time)
      end do
    end do
    print *, cell_count, 1d9*min_times/(call_count*cell_count)
    call landau_line_closure_free(closure)
  end subroutine
end program
