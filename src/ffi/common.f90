  !> How to open a model. Blank names mean the defaults; the three constants are a host's own units.
  type, public :: landau_options
    character(len=32) :: engine = '', units = ''
    real(c_double) :: charge = 0, mass = 0, permittivity = 0
    integer :: device = 0
  end type

  ! Options as C strings, and the struct that points to them.
  type :: options_buffer
    character(kind=c_char, len=33) :: engine, units
    type(c_options) :: c
  end type

  ! The common size of one call's arrays. The first array that does not repeat a value sets it.
  type :: array_sizes
    integer(c_size_t) :: count = 1
    logical :: is_set = .false.
    integer :: status = LANDAU_OK
  end type

  interface
    pure integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    ! Unlike c_f_pointer, it may be called from a pure function.
    pure subroutine c_copy(destination, source, size) bind(c, name='memcpy')
      import
      character(kind=c_char), intent(out) :: destination(*)
      type(c_ptr), value :: source
      integer(c_size_t), value :: size
    end subroutine
  end interface

contains

  pure subroutine copy_text(source, text)
    type(c_ptr), intent(in) :: source
    character(len=*), intent(out) :: text
    call c_copy(text, source, len(text, c_size_t))
  end subroutine

  subroutine convert_options(options, buffer)
    type(landau_options), intent(in), optional :: options
    type(options_buffer), intent(out), target :: buffer
    type(landau_options) :: values
    if (present(options)) values = options
    buffer%engine = trim(values%engine)//c_null_char
    buffer%units = trim(values%units)//c_null_char
    buffer%c = c_options(c_null_ptr, c_null_ptr, values%charge, values%mass, values%permittivity, &
      int(values%device, c_int32_t))
    buffer%c%engine = c_loc(buffer%engine)
    buffer%c%units = c_loc(buffer%units)
  end subroutine

  integer(c_intptr_t) function get_address(pointer)
    type(c_ptr), intent(in) :: pointer
    get_address = transfer(pointer, 0_c_intptr_t)
  end function

  ! Leaves an earlier failure in `status`.
  subroutine check_size(name, actual, expected, status)
    character(len=*), intent(in) :: name
    integer(c_size_t), intent(in) :: actual, expected
    integer, intent(inout) :: status
    if (status == LANDAU_OK .and. actual /= expected) status = c_check_size(name//c_null_char, actual, expected)
  end subroutine

  subroutine add_size(sizes, name, count)
    type(array_sizes), intent(inout) :: sizes
    character(len=*), intent(in) :: name
    integer(c_size_t), intent(in) :: count
    if (.not. sizes%is_set) sizes%count = count
    sizes%is_set = .true.
    if (count /= sizes%count) call check_size(name, count, sizes%count, sizes%status)
  end subroutine

  ! The generated procedures call these three. An absent array leaves `view` null.
  subroutine view_output(sizes, name, x, view)
    type(array_sizes), intent(inout) :: sizes
    character(len=*), intent(in) :: name
    real(c_double), target, optional :: x(:)
    type(c_view), intent(inout) :: view
    if (.not. present(x)) return
    call add_size(sizes, name, size(x, kind=c_size_t))
    if (size(x, kind=c_size_t) > 0) view = c_view(c_loc(x(1)), 1)
    if (size(x, kind=c_size_t) > 1) view%stride = (get_address(c_loc(x(2))) - get_address(view%data))/(storage_size(x)/8)
  end subroutine

  subroutine view_flag_output(sizes, name, x, view)
    type(array_sizes), intent(inout) :: sizes
    character(len=*), intent(in) :: name
    integer(c_int8_t), target, optional :: x(:)
    type(c_view), intent(inout) :: view
    if (.not. present(x)) return
    call add_size(sizes, name, size(x, kind=c_size_t))
    if (size(x, kind=c_size_t) > 0) view = c_view(c_loc(x(1)), 1)
    if (size(x, kind=c_size_t) > 1) view%stride = get_address(c_loc(x(2))) - get_address(view%data)
  end subroutine

  subroutine view_input(sizes, name, x, view)
    type(array_sizes), intent(inout) :: sizes
    character(len=*), intent(in) :: name
    real(c_double), intent(in), target, optional :: x(:)
    type(c_view), intent(inout) :: view
    if (.not. present(x)) return
    if (size(x, kind=c_size_t) == 1) then
      view = c_view(c_loc(x(1)), 0)
    else
      call view_output(sizes, name, x, view)
    end if
  end subroutine
