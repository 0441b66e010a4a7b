  public :: landau_all_gather

  abstract interface
    !> Fills `receive` with each rank's `count` values in rank order, as MPI_Allgather does. Returns 0 on success.
    integer(c_int) function landau_all_gather(send, receive, count, context) bind(c)
      import
      integer(c_size_t), value :: count
      real(c_double), intent(in) :: send(count)
      real(c_double), intent(out) :: receive(*)
      type(c_ptr), value :: context
    end function
  end interface

  ! Each takes one line, as field(cell), or a batch, as field(cell, line).
  interface landau_line_closure_evaluate
    module procedure landau_line_closure_evaluate, evaluate_line_batch
  end interface

  interface landau_line_closure_advance
    module procedure landau_line_closure_advance, advance_line_batch
  end interface

  ! The shape that one call's arrays must have, and the first mismatch.
  type :: batch_shape
    integer(c_size_t) :: cell_count, line_count
    integer :: status = LANDAU_OK
  end type

  ! A line as a batch of one. A null pointer is passed on as an absent argument.
  type :: batch_pointer
    real(c_double), pointer :: values(:, :) => null()
  end type

  ! The address of an empty array, since a null one would omit the field.
  real(c_double), target, save :: empty_batch

contains

  !> Creates a line closure. `cell_widths` has one value, or one for each cell. Each boundary is 'periodic', 'wall'
  !> or 'open'; the lower defaults to 'periodic', and the upper to the lower. `rank` counts from 0, as in MPI.
  integer function landau_line_closure_create(closure, cell_count, cell_widths, lower_boundary, upper_boundary, &
      is_magnetized, rank, rank_count, model) result(status)
    type(landau_line_closure), intent(out) :: closure
    integer, intent(in) :: cell_count
    real(c_double), intent(in), contiguous, target :: cell_widths(:)
    character(len=*), intent(in), optional :: lower_boundary, upper_boundary
    logical, intent(in), optional :: is_magnetized
    integer, intent(in), optional :: rank, rank_count
    type(landau_model), intent(in), optional :: model
    character(kind=c_char, len=33), target :: names(2)
    type(c_line_closure_options) :: options
    names = ''
    if (present(lower_boundary)) names(1)(:32) = lower_boundary
    if (present(upper_boundary)) names(2)(:32) = upper_boundary
    names(1) = trim(names(1))//c_null_char
    names(2) = trim(names(2))//c_null_char
    options = c_line_closure_options(cell_count, c_null_ptr, size(cell_widths, kind=c_size_t), c_null_ptr, c_null_ptr, &
      0, 0, 1, c_null_ptr)
    if (size(cell_widths) > 0) options%cell_widths = c_loc(cell_widths)
    options%lower_boundary = c_loc(names(1))
    options%upper_boundary = c_loc(names(2))
    if (present(is_magnetized)) options%is_magnetized = merge(1_c_int32_t, 0_c_int32_t, is_magnetized)
    if (present(rank)) options%rank = int(rank, c_int32_t)
    if (present(rank_count)) options%rank_count = int(rank_count, c_int32_t)
    if (present(model)) options%model = model%handle
    status = c_line_closure_create_abi(LANDAU_ABI, options, closure%handle)
  end function

  !> Computes the heat flux and the state's rate, for a host's own integrator. Every field is field(cell), or every
  !> field is field(cell, line). An input repeats along a dimension of size 1. `state` holds the lines' states in order.
  integer function landau_line_closure_evaluate(closure, mass_density, velocity, pressure, state, &
      heat_flux_divergence, state_rate, heat_flux, line_status, perpendicular_pressure, magnetic_field, collision_rate, &
      area, perpendicular_heat_flux_divergence, perpendicular_heat_flux, all_gather, context) result(status)
    type(landau_line_closure), intent(in) :: closure
    real(c_double), intent(in), target :: mass_density(:), velocity(:), pressure(:)
    real(c_double), intent(in), contiguous :: state(:)
    real(c_double), intent(inout), target, optional :: heat_flux_divergence(:), heat_flux(:), &
      perpendicular_heat_flux_divergence(:), perpendicular_heat_flux(:)
    real(c_double), intent(inout), contiguous, optional :: state_rate(:)
    type(landau_line_status), intent(inout), optional :: line_status
    real(c_double), intent(in), target, optional :: perpendicular_pressure(:), magnetic_field(:), collision_rate(:), area(:)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(batch_pointer) :: in(7), out(4)
    call point_to_inputs(in, mass_density, velocity, pressure, perpendicular_pressure, magnetic_field, collision_rate, area)
    call point_to_line(out(1), heat_flux_divergence)
    call point_to_line(out(2), heat_flux)
    call point_to_line(out(3), perpendicular_heat_flux_divergence)
    call point_to_line(out(4), perpendicular_heat_flux)
    status = evaluate_line_batch(closure, in(1)%values, in(2)%values, in(3)%values, state, out(1)%values, state_rate, &
      out(2)%values, line_status, in(4)%values, in(5)%values, in(6)%values, in(7)%values, out(3)%values, out(4)%values, &
      all_gather, context)
  end function

  !> Steps the pressures and `state` in place by any `dt` >= 0. The arrays are as for landau_line_closure_evaluate.
  integer function landau_line_closure_advance(closure, dt, mass_density, velocity, pressure, state, line_status, &
      perpendicular_pressure, magnetic_field, collision_rate, area, all_gather, context) result(status)
    type(landau_line_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(in), target :: mass_density(:), velocity(:)
    real(c_double), intent(inout), target :: pressure(:)
    real(c_double), intent(inout), contiguous :: state(:)
    type(landau_line_status), intent(inout), optional :: line_status
    real(c_double), intent(inout), target, optional :: perpendicular_pressure(:)
    real(c_double), intent(in), target, optional :: magnetic_field(:), collision_rate(:), area(:)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(batch_pointer) :: in(7)
    call point_to_inputs(in, mass_density, velocity, pressure, perpendicular_pressure, magnetic_field, collision_rate, area)
    status = advance_line_batch(closure, dt, in(1)%values, in(2)%values, in(3)%values, state, line_status, &
      in(4)%values, in(5)%values, in(6)%values, in(7)%values, all_gather, context)
  end function

  !> Saves the state of any number of lines, with a format version, the closure's identity and a checksum.
  !> A failure leaves `bytes` unchanged.
  integer function landau_line_closure_save_state(closure, state, bytes) result(status)
    type(landau_line_closure), intent(in) :: closure
    real(c_double), intent(in) :: state(:)
    integer(c_int8_t), allocatable, intent(inout) :: bytes(:)
    integer(c_int8_t), allocatable :: buffer(:)
    integer(c_size_t) :: line_count
    line_count = size(state, kind=c_size_t)/max(c_line_closure_get_state_length(closure%handle), 1_c_size_t)
    allocate (buffer(c_line_closure_get_saved_size(closure%handle, line_count)))
    status = c_line_closure_save_state(closure%handle, state, size(state, kind=c_size_t), buffer, size(buffer, kind=c_size_t))
    if (status == LANDAU_OK) call move_alloc(buffer, bytes)
  end function

  !> Restores `state`, unless `bytes` is corrupt or was saved by a closure with other options.
  integer function landau_line_closure_load_state(closure, bytes, state) result(status)
    type(landau_line_closure), intent(in) :: closure
    integer(c_int8_t), intent(in) :: bytes(:)
    real(c_double), intent(inout) :: state(:)
    status = c_line_closure_load_state(closure%handle, bytes, size(bytes, kind=c_size_t), state, size(state, kind=c_size_t))
  end function

  integer function evaluate_line_batch(closure, mass_density, velocity, pressure, state, &
      heat_flux_divergence, state_rate, heat_flux, line_status, perpendicular_pressure, magnetic_field, collision_rate, &
      area, perpendicular_heat_flux_divergence, perpendicular_heat_flux, all_gather, context) result(status)
    type(landau_line_closure), intent(in) :: closure
    real(c_double), intent(in), target :: mass_density(:, :), velocity(:, :), pressure(:, :)
    real(c_double), intent(in), contiguous :: state(:)
    real(c_double), intent(inout), target, optional :: heat_flux_divergence(:, :), heat_flux(:, :), &
      perpendicular_heat_flux_divergence(:, :), perpendicular_heat_flux(:, :)
    real(c_double), intent(inout), contiguous, target, optional :: state_rate(:)
    type(landau_line_status), intent(inout), optional :: line_status
    real(c_double), intent(in), target, optional :: perpendicular_pressure(:, :), magnetic_field(:, :), &
      collision_rate(:, :), area(:, :)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(batch_shape) :: cells
    type(c_line_closure_inputs) :: inputs
    type(c_line_closure_outputs) :: outputs
    type(landau_line_status) :: new_status
    cells = batch_shape(c_line_closure_get_cell_count(closure%handle), size(pressure, 2, c_size_t))
    call view_line_inputs(cells, inputs, mass_density, velocity, magnetic_field, collision_rate, area, all_gather, context)
    call view_batch_input(cells, 'pressure', pressure, inputs%pressure)
    call view_batch_input(cells, 'perpendicular_pressure', perpendicular_pressure, inputs%perpendicular_pressure)
    call view_batch_output(cells, 'heat_flux_divergence', heat_flux_divergence, outputs%heat_flux_divergence, 0)
    call view_batch_output(cells, 'heat_flux', heat_flux, outputs%heat_flux, 1)
    call view_batch_output(cells, 'perpendicular_heat_flux_divergence', perpendicular_heat_flux_divergence, &
      outputs%perpendicular_heat_flux_divergence, 0)
    call view_batch_output(cells, 'perpendicular_heat_flux', perpendicular_heat_flux, outputs%perpendicular_heat_flux, 1)
    outputs%state_rate = c_null_ptr
    if (present(state_rate)) then
      call check_size('state_rate', size(state_rate, kind=c_size_t), size(state, kind=c_size_t), cells%status)
      if (size(state_rate, kind=c_size_t) > 0) outputs%state_rate = c_loc(state_rate)
    end if
    status = report_shape_error(closure, cells, inputs%communicator)
    if (status /= LANDAU_OK) return
    status = c_line_closure_evaluate(closure%handle, inputs, state, size(state, kind=c_size_t), outputs, new_status)
    if (status == LANDAU_OK .and. present(line_status)) line_status = new_status
  end function

  integer function advance_line_batch(closure, dt, mass_density, velocity, pressure, state, line_status, &
      perpendicular_pressure, magnetic_field, collision_rate, area, all_gather, context) result(status)
    type(landau_line_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(in), target :: mass_density(:, :), velocity(:, :)
    real(c_double), intent(inout), target :: pressure(:, :)
    real(c_double), intent(inout), contiguous :: state(:)
    type(landau_line_status), intent(inout), optional :: line_status
    real(c_double), intent(inout), target, optional :: perpendicular_pressure(:, :)
    real(c_double), intent(in), target, optional :: magnetic_field(:, :), collision_rate(:, :), area(:, :)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(batch_shape) :: cells
    type(c_line_closure_inputs) :: in
    type(c_batch_output) :: pressures(2)
    type(landau_line_status) :: new_status
    cells = batch_shape(c_line_closure_get_cell_count(closure%handle), size(pressure, 2, c_size_t))
    call view_line_inputs(cells, in, mass_density, velocity, magnetic_field, collision_rate, area, all_gather, context)
    call view_batch_output(cells, 'pressure', pressure, pressures(1), 0)
    call view_batch_output(cells, 'perpendicular_pressure', perpendicular_pressure, pressures(2), 0)
    status = report_shape_error(closure, cells, in%communicator)
    if (status /= LANDAU_OK) return
    status = c_line_closure_advance(closure%handle, dt, c_line_closure_step_inputs(in%line_count, in%mass_density, &
      in%velocity, pressures(1), pressures(2), in%magnetic_field, in%collision_rate, in%area, in%communicator), &
      state, size(state, kind=c_size_t), new_status)
    if (status == LANDAU_OK .and. present(line_status)) line_status = new_status
  end function

  ! Sets every field of `inputs` but the pressures.
  subroutine view_line_inputs(cells, inputs, mass_density, velocity, magnetic_field, collision_rate, area, all_gather, context)
    type(batch_shape), intent(inout) :: cells
    type(c_line_closure_inputs), intent(out) :: inputs
    real(c_double), intent(in), target, optional :: mass_density(:, :), velocity(:, :), magnetic_field(:, :), &
      collision_rate(:, :), area(:, :)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    inputs%line_count = cells%line_count
    call view_batch_input(cells, 'mass_density', mass_density, inputs%mass_density)
    call view_batch_input(cells, 'velocity', velocity, inputs%velocity)
    call view_batch_input(cells, 'magnetic_field', magnetic_field, inputs%magnetic_field)
    call view_batch_input(cells, 'collision_rate', collision_rate, inputs%collision_rate)
    call view_batch_input(cells, 'area', area, inputs%area)
    inputs%communicator = create_communicator(all_gather, context)
  end subroutine

  type(c_communicator) function create_communicator(all_gather, context) result(communicator)
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    communicator = c_communicator(c_null_funptr, c_null_ptr)
    if (present(all_gather)) communicator%all_gather = c_funloc(all_gather)
    if (present(context)) communicator%context = context
  end function

  ! Returns the status of a shape mismatch, and fails the other ranks' calls. The library reports a null closure.
  integer function report_shape_error(closure, cells, communicator) result(status)
    type(landau_line_closure), intent(in) :: closure
    type(batch_shape), intent(in) :: cells
    type(c_communicator), intent(in) :: communicator
    status = merge(cells%status, LANDAU_OK, c_associated(closure%handle))
    if (status /= LANDAU_OK) call c_line_closure_reject_call(closure%handle, communicator)
  end function

  ! `extra_count` is 1 for a field on faces, and 0 for one in cells.
  subroutine view_batch_output(cells, name, x, view, extra_count)
    type(batch_shape), intent(inout) :: cells
    character(len=*), intent(in) :: name
    real(c_double), target, optional :: x(:, :)
    type(c_batch_output), intent(out) :: view
    integer, intent(in) :: extra_count
    view = c_batch_output(c_null_ptr, 1, 0)
    if (.not. present(x)) return
    call check_batch_shape(name, x, cells%cell_count + extra_count, cells%line_count, cells%status)
    call measure_strides(x, view%data, view%stride, view%line_stride)
  end subroutine

  subroutine view_batch_input(cells, name, x, view)
    type(batch_shape), intent(inout) :: cells
    character(len=*), intent(in) :: name
    real(c_double), intent(in), target, optional :: x(:, :)
    type(c_batch_input), intent(out) :: view
    view = c_batch_input(c_null_ptr, 0, 0)
    if (.not. present(x)) return
    call check_batch_shape(name, x, merge(1_c_size_t, cells%cell_count, size(x, 1) == 1), &
      merge(1_c_size_t, cells%line_count, size(x, 2) == 1), cells%status)
    call measure_strides(x, view%data, view%stride, view%line_stride)
  end subroutine

  subroutine check_batch_shape(name, x, value_count, line_count, status)
    character(len=*), intent(in) :: name
    real(c_double), intent(in) :: x(:, :)
    integer(c_size_t), intent(in) :: value_count, line_count
    integer, intent(inout) :: status
    call check_size(name, size(x, 1, c_size_t), value_count, status)
    ! The concatenation may allocate, so it is made only for an error.
    if (size(x, 2, c_size_t) /= line_count) call check_size(name//'(1, :)', size(x, 2, c_size_t), line_count, status)
  end subroutine

  ! Leaves the stride of a dimension of size 1 unchanged.
  subroutine measure_strides(x, first, stride, line_stride)
    real(c_double), target :: x(:, :)
    type(c_ptr), intent(out) :: first
    integer(c_intptr_t), intent(inout) :: stride, line_stride
    first = c_loc(empty_batch)
    if (size(x, kind=c_size_t) == 0) return
    first = c_loc(x(1, 1))
    if (size(x, 1) > 1) stride = (get_address(c_loc(x(2, 1))) - get_address(first))/(storage_size(x)/8)
    if (size(x, 2) > 1) line_stride = (get_address(c_loc(x(1, 2))) - get_address(first))/(storage_size(x)/8)
  end subroutine

  subroutine point_to_line(batch, x)
    type(batch_pointer), intent(out) :: batch
    real(c_double), target, optional :: x(:)
    if (present(x)) batch%values(1:size(x, kind=c_size_t), 1:1) => x
  end subroutine

  subroutine point_to_inputs(batches, mass_density, velocity, pressure, perpendicular_pressure, magnetic_field, &
      collision_rate, area)
    type(batch_pointer), intent(out) :: batches(7)
    real(c_double), target, optional :: mass_density(:), velocity(:), pressure(:), perpendicular_pressure(:), &
      magnetic_field(:), collision_rate(:), area(:)
    call point_to_line(batches(1), mass_density)
    call point_to_line(batches(2), velocity)
    call point_to_line(batches(3), pressure)
    call point_to_line(batches(4), perpendicular_pressure)
    call point_to_line(batches(5), magnetic_field)
    call point_to_line(batches(6), collision_rate)
    call point_to_line(batches(7), area)
  end subroutine
