! The calls' time from Fortran. compare.py describes the argument, the cells and what is printed.
program query
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64
  use landau
  implicit none
  integer, parameter :: MIN_CELL_COUNT = 1000000, FIELD_COUNT = 10, LINE_CELL_COUNT = 1024
  type(landau_model) :: model
  real(dp), allocatable :: values(:, :)
  real(dp) :: start
  character(len=20) :: argument
  integer :: batch, cells, i, j

  call get_command_argument(1, argument)
  read (argument, *) batch
  cells = max(batch, MIN_CELL_COUNT)
  call check_status(landau_model_open(model, 'damping'))

  allocate (values(FIELD_COUNT, cells))
  call time_query(values(1, :), values(2, :), values(3, :), values(4, :), values(5, :), values(6, :), values(7, :), &
                  values(8, :), values(9, :), values(10, :))
  deallocate (values)
  allocate (values(cells, FIELD_COUNT))
  call time_query(values(:, 1), values(:, 2), values(:, 3), values(:, 4), values(:, 5), values(:, 6), values(:, 7), &
                  values(:, 8), values(:, 9), values(:, 10))

  values(:, 9:10) = 0
  call cpu_time(start)
  do i = 1, cells, batch
    j = i + batch - 1
    call check_status(landau_advance(model, 20d0, values(i:j, 1), values(i:j, 2), values(i:j, 3), values(i:j, 8), &
                              values(i:j, 9), values(i:j, 10), heat=values(i:j, 6)))
  end do
  call print_time(cells)
  call landau_model_free(model)
  call time_closure()

contains

  subroutine check_status(status)
    integer, intent(in) :: status
    if (status == LANDAU_OK) return
    print *, landau_last_error()
    error stop
  end subroutine

  subroutine print_time(cell_count)
    integer, intent(in) :: cell_count
    real(dp) :: now
    call cpu_time(now)
    print *, 1d9*(now - start)/cell_count
  end subroutine

  subroutine time_query(n, T, k, A, age, gamma, omega, U, heating, field)
    real(dp), dimension(:), intent(out) :: n, T, k, A, age, gamma, omega, U, heating, field
    type(landau_cell_damping) :: one
    real(dp) :: x(FIELD_COUNT)
    integer(int64) :: seed
    seed = 1
    do i = 1, cells
      do j = 1, FIELD_COUNT
        seed = mod(seed*48271, 2147483647_int64)
        x(j) = real(seed, dp)/2147483647
      end do
      n(i) = 0.9d0 + 0.2d0*x(1); T(i) = 0.9d0 + 0.2d0*x(2); k(i) = 0.25d0 + 0.6d0*x(3)
      A(i) = 0.2d0*x(4); age(i) = 55*x(5)
      gamma(i) = 0; omega(i) = 0; U(i) = 0; heating(i) = 0; field(i) = 0
    end do
    call cpu_time(start)
    do i = 1, cells, batch
      j = i + batch - 1
      if (batch == 1) then
        call check_status(landau_query_cell(model, landau_cell(n(i), T(i), k(i), A(i), age(i)), one))
        U(i) = one%wave_energy
      else
        call check_status(landau_query_damping(model, n(i:j), T(i:j), k(i:j), A(i:j), age(i:j), gamma(i:j), omega(i:j), &
                                        U(i:j), heating(i:j), field(i:j)))
      end if
    end do
    call print_time(cells)
  end subroutine

  subroutine time_closure()
    type(landau_closure) :: closure
    type(landau_workspace) :: workspace
    real(dp), allocatable :: history(:)
    real(dp), dimension(LINE_CELL_COUNT) :: n, u, h, dq, h_rate
    n = [(1 + 0.1d0*cos(2*acos(-1d0)*i/LINE_CELL_COUNT), i=0, LINE_CELL_COUNT - 1)]
    u = 0
    h = 0
    call check_status(landau_model_open(model, 'closure'))
    call check_status(landau_closure_learned(closure, model))
    call check_status(landau_closure_start(closure, 18d0, n, u, n, history))
    call cpu_time(start)
    do i = 1, LINE_CELL_COUNT
      call check_status(landau_closure_evaluate(history, 5d0, 18d0, n, u, n, h, workspace, &
                                                heat_flux_gradient=dq, h_rate=h_rate))
    end do
    call print_time(LINE_CELL_COUNT*LINE_CELL_COUNT)
    call landau_workspace_free(workspace)
    call landau_closure_free(closure)
    call landau_model_free(model)
  end subroutine
end program
