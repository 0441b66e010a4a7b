! Assertions for the Fortran hosts.
module checks
  use landau
  implicit none
  integer, parameter :: dp = kind(1d0)
contains
  subroutine check(condition, description)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: description
    if (condition) return
    print *, 'failed: ', description, '; last error: ', landau_last_error()
    error stop
  end subroutine

  subroutine check_ok(status)
    integer, intent(in) :: status
    call check(status == LANDAU_OK, 'the status is LANDAU_OK')
  end subroutine

  ! Compares bit patterns, so 0 and -0 differ.
  logical function are_bits_equal(a, b)
    real(dp), intent(in) :: a(:), b(:)
    are_bits_equal = all(transfer(a, [0]) == transfer(b, [0]))
  end function
end module
