
contains

  !> Opens the built-in model of this name, or else the file at this path. The default is 'damping'.
  integer function landau_model_open(model, name, options) result(status)
    type(landau_model), intent(out) :: model
    character(len=*), intent(in), optional :: name
    type(landau_options), intent(in), optional :: options
    type(options_buffer), target :: buffer
    call convert_options(options, buffer)
    if (present(name)) then
      status = c_model_open_abi(LANDAU_ABI, trim(name)//c_null_char, buffer%c, model%handle)
    else
      status = c_model_open_abi(LANDAU_ABI, 'damping'//c_null_char, buffer%c, model%handle)
    end if
  end function

  !> Opens a model from the contents of its file, which it copies.
  integer function landau_model_from_bytes(model, bytes, options) result(status)
    type(landau_model), intent(out) :: model
    integer(c_int8_t), intent(in) :: bytes(:)
    type(landau_options), intent(in), optional :: options
    type(options_buffer), target :: buffer
    call convert_options(options, buffer)
    status = c_model_from_bytes_abi(LANDAU_ABI, bytes, size(bytes, kind=c_size_t), buffer%c, model%handle)
  end function

  !> Returns the contents of the model's file, to send to other ranks.
  function landau_model_bytes(model) result(bytes)
    type(landau_model), intent(in) :: model
    integer(c_int8_t), allocatable :: bytes(:)
    integer(c_int8_t), pointer :: contents(:)
    integer(c_size_t) :: length
    type(c_ptr) :: source
    source = c_model_bytes(model%handle, length)
    allocate (bytes(length))
    if (length == 0) return
    call c_f_pointer(source, contents, [length])
    bytes(:) = contents
  end function

  !> Predicts W for each case at each time, as field_energy(time, case). `flags` is the OR over all points.
  integer function landau_predict(model, cases, times, field_energy, flags) result(status)
    type(landau_model), intent(in) :: model
    type(landau_case), intent(in) :: cases(:)
    real(c_double), intent(in) :: times(:)
    real(c_double), intent(inout) :: field_energy(:, :)
    integer(c_int8_t), intent(out), optional :: flags
    integer(c_size_t) :: case_count, time_count
    integer(c_int8_t) :: all_flags
    case_count = size(cases, kind=c_size_t)
    time_count = size(times, kind=c_size_t)
    all_flags = 0_c_int8_t
    status = LANDAU_OK
    call check_size('field_energy(:, 1)', size(field_energy, 1, c_size_t), time_count, status)
    call check_size('field_energy(1, :)', size(field_energy, 2, c_size_t), case_count, status)
    if (status == LANDAU_OK) status = c_predict(model%handle, case_count, cases, time_count, times, field_energy, all_flags)
    if (present(flags)) flags = all_flags
  end function
