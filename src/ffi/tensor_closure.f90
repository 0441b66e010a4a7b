  public :: landau_task, landau_parallel_for

  abstract interface
    !> A part of the library's work, which any thread may run.
    subroutine landau_task(task_index, task_context) bind(c)
      import
      integer(c_size_t), value :: task_index
      type(c_ptr), value :: task_context
    end subroutine

    !> Calls `task` for each index from 0 to `task_count` - 1, on any threads, and returns when all have finished.
    subroutine landau_parallel_for(task_count, task, task_context, context) bind(c)
      import
      integer(c_size_t), value :: task_count
      procedure(landau_task) :: task
      type(c_ptr), value :: task_context, context
    end subroutine
  end interface

  ! Each takes a grid of one, two or three axes, with one more dimension for the components.
  interface landau_tensor_closure_advance
    module procedure advance_tensor_1d, advance_tensor_2d, landau_tensor_closure_advance
  end interface

  ! An array's extents, and the addresses of its first element and of the next one along each dimension.
  type :: moments_layout
    integer :: dimension_count
    integer(c_size_t) :: extents(4) = 1
    type(c_ptr) :: first = c_null_ptr, next(4) = c_null_ptr
  end type

contains

  !> Creates a tensor closure on one to three axes. `boundaries` has 'periodic' (the default) or 'wall', for all axes
  !> or for each. `guide_field` has three components. `is_column_major` defaults to true.
  integer function landau_tensor_closure_create(closure, shape, lengths, boundaries, guide_field, task_count, &
      is_column_major) result(status)
    type(landau_tensor_closure), intent(out) :: closure
    integer, intent(in) :: shape(:)
    real(c_double), intent(in) :: lengths(:)
    character(len=*), intent(in), optional :: boundaries(:)
    real(c_double), intent(in), optional :: guide_field(:)
    integer, intent(in), optional :: task_count
    logical, intent(in), optional :: is_column_major
    character(kind=c_char, len=33), target :: names(3)
    type(c_tensor_closure_options) :: options
    integer :: axis
    options = c_tensor_closure_options(size(shape, kind=c_size_t), 1, 1, c_null_ptr, 0, 1, 1)
    status = LANDAU_OK
    call check_size('lengths', size(lengths, kind=c_size_t), options%axis_count, status)
    if (present(guide_field)) call check_size('guide_field', size(guide_field, kind=c_size_t), 3_c_size_t, status)
    if (present(boundaries)) then
      if (size(boundaries) /= 1) call check_size('boundaries', size(boundaries, kind=c_size_t), options%axis_count, status)
    end if
    if (status /= LANDAU_OK) return
    names = ''
    do axis = 1, min(size(shape), 3)
      options%shape(axis) = shape(axis)
      options%lengths(axis) = lengths(axis)
      if (present(boundaries)) names(axis)(:32) = boundaries(min(axis, size(boundaries)))
      names(axis) = trim(names(axis))//c_null_char
      options%boundaries(axis) = c_loc(names(axis))
    end do
    if (present(guide_field)) options%guide_field = guide_field
    if (present(task_count)) options%task_count = task_count
    if (present(is_column_major)) options%is_column_major = merge(1_c_int32_t, 0_c_int32_t, is_column_major)
    status = c_tensor_closure_create_abi(LANDAU_ABI, options, closure%handle)
  end function

  !> Steps the last six moments and `state` in place by any `dt` >= 0. `moments` is any section, as (x, 10), (x, y, 10)
  !> or (x, y, z, 10), or with the components first if `has_components_first` is true. Errors count cells from 0.
  integer function landau_tensor_closure_advance(closure, dt, moments, state, flags, has_components_first, &
      parallel_for, context) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(inout), target :: moments(:, :, :, :)
    real(c_double), intent(inout), contiguous :: state(:)
    integer(c_int32_t), intent(inout), optional :: flags
    logical, intent(in), optional :: has_components_first
    procedure(landau_parallel_for), optional :: parallel_for
    type(c_ptr), intent(in), optional :: context
    status = advance_tensor(closure, dt, measure_layout(moments), state, flags, has_components_first, parallel_for, context)
  end function

  !> Writes `fields`, as (6, x, y, z), for this rank's block of `moments`, which has four dimensions. It is collective.
  integer function landau_tensor_closure_begin_step(closure, dt, moments, fields, step, has_components_first, &
      rank_count, all_gather, context) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(in), target :: moments(:, :, :, :)
    real(c_double), intent(inout), contiguous :: fields(:, :, :, :)
    type(landau_tensor_step), intent(inout) :: step
    logical, intent(in), optional :: has_components_first
    integer, intent(in), optional :: rank_count
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(c_moments) :: view
    type(c_tensor_ranks) :: ranks
    status = convert_block(measure_layout(moments), has_components_first, fields, rank_count, all_gather, context, view, ranks)
    if (status /= LANDAU_OK) return
    status = c_tensor_closure_begin_step(closure%handle, dt, view, fields, size(fields, kind=c_size_t), ranks, step)
  end function

  !> Steps this rank's modes. `mode_indices` is (3, mode), and counts from 0. `spectra` is (6, mode).
  integer function landau_tensor_closure_advance_modes(closure, step, mode_indices, spectra, state) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    type(landau_tensor_step), intent(inout) :: step
    integer(c_int64_t), intent(in), contiguous :: mode_indices(:, :)
    complex(c_double_complex), intent(inout), contiguous, target :: spectra(:, :)
    real(c_double), intent(inout), contiguous :: state(:)
    real(c_double), pointer, contiguous :: values(:)
    type(c_ptr) :: first
    status = LANDAU_OK
    call check_size('mode_indices(:, 1)', size(mode_indices, 1, c_size_t), 3_c_size_t, status)
    call check_size('spectra(:, 1)', size(spectra, 1, c_size_t), 6_c_size_t, status)
    if (status /= LANDAU_OK) return
    first = c_loc(empty_batch)
    if (size(spectra, kind=c_size_t) > 0) first = c_loc(spectra)
    call c_f_pointer(first, values, [2*size(spectra, kind=c_size_t)])
    status = c_tensor_closure_advance_modes(closure%handle, step, size(mode_indices, 2, c_size_t), mode_indices, &
      values, size(values, kind=c_size_t), state, size(state, kind=c_size_t))
  end function

  !> Applies `fields`, the unnormalised inverse transform of the spectra, to `moments`. It is collective.
  integer function landau_tensor_closure_finish_step(closure, step, fields, moments, flags, has_components_first, &
      rank_count, all_gather, context) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    type(landau_tensor_step), intent(in) :: step
    real(c_double), intent(inout), contiguous :: fields(:, :, :, :)
    real(c_double), intent(inout), target :: moments(:, :, :, :)
    integer(c_int32_t), intent(inout), optional :: flags
    logical, intent(in), optional :: has_components_first
    integer, intent(in), optional :: rank_count
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(c_moments) :: view
    type(c_tensor_ranks) :: ranks
    integer(c_int32_t) :: new_flags
    status = convert_block(measure_layout(moments), has_components_first, fields, rank_count, all_gather, context, view, ranks)
    if (status /= LANDAU_OK) return
    status = c_tensor_closure_finish_step(closure%handle, step, fields, size(fields, kind=c_size_t), view, ranks, new_flags)
    if (status == LANDAU_OK .and. present(flags)) flags = new_flags
  end function

  !> Saves a state, with a format version, the closure's options and a checksum. A failure leaves `bytes` unchanged.
  integer function landau_tensor_closure_save_state(closure, state, bytes) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: state(:)
    integer(c_int8_t), allocatable, intent(inout) :: bytes(:)
    integer(c_int8_t), allocatable :: buffer(:)
    allocate (buffer(c_tensor_closure_get_saved_size(closure%handle, size(state, kind=c_size_t))))
    status = c_tensor_closure_save_state(closure%handle, state, size(state, kind=c_size_t), buffer, size(buffer, kind=c_size_t))
    if (status == LANDAU_OK) call move_alloc(buffer, bytes)
  end function

  !> Restores `state`, unless `bytes` is corrupt or was saved by a closure with other options.
  integer function landau_tensor_closure_load_state(closure, bytes, state) result(status)
    type(landau_tensor_closure), intent(in) :: closure
    integer(c_int8_t), intent(in) :: bytes(:)
    real(c_double), intent(inout) :: state(:)
    status = c_tensor_closure_load_state(closure%handle, bytes, size(bytes, kind=c_size_t), state, size(state, kind=c_size_t))
  end function

  integer function advance_tensor_1d(closure, dt, moments, state, flags, has_components_first, parallel_for, context) &
      result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(inout), target :: moments(:, :)
    real(c_double), intent(inout), contiguous :: state(:)
    integer(c_int32_t), intent(inout), optional :: flags
    logical, intent(in), optional :: has_components_first
    procedure(landau_parallel_for), optional :: parallel_for
    type(c_ptr), intent(in), optional :: context
    type(moments_layout) :: layout
    integer :: n(2)
    layout = moments_layout(2)
    layout%extents(:2) = shape(moments, c_size_t)
    n = min(shape(moments), 2)
    if (all(n > 0)) call set_addresses(layout, c_loc(moments(1, 1)), [c_loc(moments(n(1), 1)), c_loc(moments(1, n(2)))])
    status = advance_tensor(closure, dt, layout, state, flags, has_components_first, parallel_for, context)
  end function

  integer function advance_tensor_2d(closure, dt, moments, state, flags, has_components_first, parallel_for, context) &
      result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    real(c_double), intent(inout), target :: moments(:, :, :)
    real(c_double), intent(inout), contiguous :: state(:)
    integer(c_int32_t), intent(inout), optional :: flags
    logical, intent(in), optional :: has_components_first
    procedure(landau_parallel_for), optional :: parallel_for
    type(c_ptr), intent(in), optional :: context
    type(moments_layout) :: layout
    integer :: n(3)
    layout = moments_layout(3)
    layout%extents(:3) = shape(moments, c_size_t)
    n = min(shape(moments), 2)
    if (all(n > 0)) call set_addresses(layout, c_loc(moments(1, 1, 1)), &
      [c_loc(moments(n(1), 1, 1)), c_loc(moments(1, n(2), 1)), c_loc(moments(1, 1, n(3)))])
    status = advance_tensor(closure, dt, layout, state, flags, has_components_first, parallel_for, context)
  end function

  type(moments_layout) function measure_layout(moments) result(layout)
    real(c_double), intent(in), target :: moments(:, :, :, :)
    integer :: n(4)
    layout = moments_layout(4, shape(moments, c_size_t))
    n = min(shape(moments), 2)
    if (all(n > 0)) call set_addresses(layout, c_loc(moments(1, 1, 1, 1)), [c_loc(moments(n(1), 1, 1, 1)), &
      c_loc(moments(1, n(2), 1, 1)), c_loc(moments(1, 1, n(3), 1)), c_loc(moments(1, 1, 1, n(4)))])
  end function

  subroutine set_addresses(layout, first, next)
    type(moments_layout), intent(inout) :: layout
    type(c_ptr), intent(in) :: first, next(:)
    layout%first = first
    layout%next(:size(next)) = next
  end subroutine

  ! Fails unless the dimension of the components has 10 elements.
  integer function convert_layout(layout, has_components_first, view) result(status)
    type(moments_layout), intent(in) :: layout
    logical, intent(in), optional :: has_components_first
    type(c_moments), intent(out) :: view
    integer(c_intptr_t) :: strides(4)
    integer :: component_dimension, offset, axis_count, i
    offset = 0
    if (present(has_components_first)) offset = merge(1, 0, has_components_first)
    component_dimension = merge(1, layout%dimension_count, offset == 1)
    axis_count = layout%dimension_count - 1
    do i = 1, layout%dimension_count
      strides(i) = (get_address(layout%next(i)) - get_address(layout%first))/(storage_size(0.0_c_double)/8)
    end do
    view = c_moments(layout%first, 1, 0)
    view%shape(:axis_count) = layout%extents(offset + 1:offset + axis_count)
    view%strides(:axis_count) = strides(offset + 1:offset + axis_count)
    view%strides(4) = strides(component_dimension)
    status = LANDAU_OK
    call check_size(merge('moments(:, ...)', 'moments(..., :)', offset == 1), layout%extents(component_dimension), &
      10_c_size_t, status)
  end function

  ! Converts the arguments of a collective call. After an error, the other ranks' calls fail too.
  integer function convert_block(layout, has_components_first, fields, rank_count, all_gather, context, view, ranks) &
      result(status)
    type(moments_layout), intent(in) :: layout
    logical, intent(in), optional :: has_components_first
    real(c_double), intent(in) :: fields(:, :, :, :)
    integer, intent(in), optional :: rank_count
    procedure(landau_all_gather), optional :: all_gather
    type(c_ptr), intent(in), optional :: context
    type(c_moments), intent(out) :: view
    type(c_tensor_ranks), intent(out) :: ranks
    ranks = c_tensor_ranks(1, create_communicator(all_gather, context))
    if (present(rank_count)) ranks%rank_count = int(rank_count, c_int32_t)
    status = convert_layout(layout, has_components_first, view)
    call check_size('fields(:, ...)', size(fields, 1, c_size_t), 6_c_size_t, status)
    if (status /= LANDAU_OK) call c_tensor_closure_reject_call(ranks)
  end function

  integer function advance_tensor(closure, dt, layout, state, flags, has_components_first, parallel_for, context) &
      result(status)
    type(landau_tensor_closure), intent(in) :: closure
    real(c_double), intent(in) :: dt
    type(moments_layout), intent(in) :: layout
    real(c_double), intent(inout), contiguous :: state(:)
    integer(c_int32_t), intent(inout), optional :: flags
    logical, intent(in), optional :: has_components_first
    procedure(landau_parallel_for), optional :: parallel_for
    type(c_ptr), intent(in), optional :: context
    type(c_moments) :: view
    type(c_thread_pool) :: thread_pool
    integer(c_int32_t) :: new_flags
    status = convert_layout(layout, has_components_first, view)
    if (status /= LANDAU_OK) return
    thread_pool = c_thread_pool(c_null_funptr, c_null_ptr)
    if (present(parallel_for)) thread_pool%parallel_for = c_funloc(parallel_for)
    if (present(context)) thread_pool%context = context
    status = c_tensor_closure_advance(closure%handle, dt, view, state, size(state, kind=c_size_t), thread_pool, new_flags)
    if (status == LANDAU_OK .and. present(flags)) flags = new_flags
  end function
