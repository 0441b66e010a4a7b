
contains

  !> Creates the closure of linear theory. Of the options, it uses only the units.
  integer function landau_closure_linear(closure, options) result(status)
    type(landau_closure), intent(out) :: closure
    type(landau_options), intent(in), optional :: options
    type(options_buffer), target :: buffer
    call convert_options(options, buffer)
    status = c_closure_linear_abi(LANDAU_ABI, buffer%c, closure%handle)
  end function

  !> Creates the linear closure with the correction of a model such as 'closure'. It may outlive the model.
  integer function landau_closure_learned(closure, model) result(status)
    type(landau_closure), intent(out) :: closure
    type(landau_model), intent(in) :: model
    status = c_closure_learned(model%handle, closure%handle)
  end function

  !> Creates the history of a run that starts from this periodic line. A failure leaves `history` unchanged.
  integer function landau_closure_start(closure, length, density, velocity, pressure, history, ion_velocity) result(status)
    type(landau_closure), intent(in) :: closure
    real(c_double), intent(in) :: length
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:)
    real(c_double), allocatable, intent(inout) :: history(:)
    real(c_double), intent(in), optional :: ion_velocity
    real(c_double), allocatable :: buffer(:)
    integer(c_size_t) :: history_length
    type(array_sizes) :: sizes
    type(c_line) :: line
    call view_line(sizes, length, density, velocity, pressure, ion_velocity, line)
    status = sizes%status
    if (status /= LANDAU_OK) return
    allocate (buffer(c_max_history_length()))
    status = c_closure_start(closure%handle, line, buffer, size(buffer, kind=c_size_t), history_length)
    if (status == LANDAU_OK) call replace_history(buffer(:history_length), history)
  end function

  !> landau_closure_start, from the means of n and p and the Fourier modes.
  integer function landau_closure_start_from_spectrum(closure, density, pressure, ripples, history, drift) result(status)
    type(landau_closure), intent(in) :: closure
    real(c_double), intent(in) :: density, pressure
    type(landau_ripple), intent(in) :: ripples(:)
    real(c_double), allocatable, intent(inout) :: history(:)
    real(c_double), intent(in), optional :: drift
    type(landau_ripple), allocatable, target :: contiguous_ripples(:)
    real(c_double), allocatable :: buffer(:)
    integer(c_size_t) :: history_length
    type(c_spectrum) :: spectrum
    allocate (contiguous_ripples, source=ripples)
    allocate (buffer(c_max_history_length()))
    spectrum = c_spectrum(density, pressure, 0, size(ripples, kind=c_size_t), c_null_ptr)
    if (present(drift)) spectrum%drift = drift
    if (size(ripples) > 0) spectrum%ripples = c_loc(contiguous_ripples)
    status = c_closure_start_from_spectrum(closure%handle, spectrum, buffer, size(buffer, kind=c_size_t), history_length)
    if (status == LANDAU_OK) call replace_history(buffer(:history_length), history)
  end function

  !> Evaluates the closure on a periodic line, at the time `t` since its history was started.
  integer function landau_closure_evaluate(history, t, length, density, velocity, pressure, h, workspace, &
      heat_flux, heat_flux_gradient, h_rate, report, ion_velocity) result(status)
    real(c_double), intent(in) :: history(:), t, length
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:), h(:)
    type(landau_workspace), intent(inout) :: workspace
    real(c_double), intent(inout), target, optional :: heat_flux(:), heat_flux_gradient(:), h_rate(:)
    type(landau_report), intent(inout), optional :: report
    real(c_double), intent(in), optional :: ion_velocity
    type(array_sizes) :: sizes
    type(c_line) :: line
    type(c_view) :: h_view
    type(c_line_output) :: out
    type(landau_report) :: new_report
    call view_line(sizes, length, density, velocity, pressure, ion_velocity, line)
    call view_input(sizes, 'h', h, h_view)
    call view_output(sizes, 'heat_flux', heat_flux, out%heat_flux)
    call view_output(sizes, 'heat_flux_gradient', heat_flux_gradient, out%heat_flux_gradient)
    call view_output(sizes, 'h_rate', h_rate, out%h_rate)
    line%cells = sizes%count
    status = sizes%status
    if (status == LANDAU_OK .and. get_address(workspace%handle) == 0) then
      status = c_workspace_new_abi(LANDAU_ABI, workspace%handle)
    end if
    if (status /= LANDAU_OK) return
    status = c_closure_evaluate(history, size(history, kind=c_size_t), t, line, h_view, out, workspace%handle, new_report)
    if (status == LANDAU_OK .and. present(report)) report = new_report
  end function

  !> Evaluates the closure for each Fourier mode: one entry of `out` for each wavenumber.
  integer function landau_closure_coefficients(history, t, wavenumbers, out, report) result(status)
    real(c_double), intent(in) :: history(:), t, wavenumbers(:)
    type(landau_coefficients), intent(inout) :: out(:)
    type(landau_report), intent(inout), optional :: report
    type(landau_report) :: new_report
    integer(c_size_t) :: count
    count = size(wavenumbers, kind=c_size_t)
    status = LANDAU_OK
    call check_size('out', size(out, kind=c_size_t), count, status)
    if (status /= LANDAU_OK) return
    status = c_closure_coefficients(history, size(history, kind=c_size_t), t, count, wavenumbers, out, new_report)
    if (status == LANDAU_OK .and. present(report)) report = new_report
  end function

  subroutine view_line(sizes, length, density, velocity, pressure, ion_velocity, line)
    type(array_sizes), intent(inout) :: sizes
    real(c_double), intent(in) :: length
    real(c_double), intent(in), target :: density(:), velocity(:), pressure(:)
    real(c_double), intent(in), optional :: ion_velocity
    type(c_line), intent(out) :: line
    call view_input(sizes, 'density', density, line%density)
    call view_input(sizes, 'velocity', velocity, line%velocity)
    call view_input(sizes, 'pressure', pressure, line%pressure)
    line%cells = sizes%count
    line%length = length
    line%ion_velocity = 0
    if (present(ion_velocity)) line%ion_velocity = ion_velocity
  end subroutine

  ! Some compilers do not reallocate on assignment by default.
  subroutine replace_history(values, history)
    real(c_double), intent(in) :: values(:)
    real(c_double), allocatable, intent(out) :: history(:)
    allocate (history, source=values)
  end subroutine
