program host
  use landau
  implicit none
  integer, parameter :: RHO = 1, TE = 2, RATE = 3
  real(kind(1d0)) :: state(3, 100)
  type(landau_model) :: model

  state = 1
  call check(landau_model_open(model, 'damping', landau_options(units='normalised')))
  call check(landau_query_damping(model, density=state(RHO, :), temperature=state(TE, :), &
                                  wavenumber=[0.5d0], damping_rate=state(RATE, :)))
  print '(f8.5)', state(RATE, 100)
  call landau_model_free(model)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == LANDAU_OK) return
    print *, landau_last_error()
    error stop
  end subroutine
end program
