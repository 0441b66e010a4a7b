//! Allocation failures, under a memory budget for each thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

use landau::heat_flux::{Background, LineOutput, Ripple, Spectrum, Workspace, evaluate};
use landau::{Error, Result};

use crate::fixture::{LEARNED, State, WAVES, create_linear};

thread_local! {
    /// The bytes that this thread may still allocate, or `None` for no limit.
    static MEMORY_BUDGET: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Fails an allocation that exceeds [`MEMORY_BUDGET`]. If that allocation is infallible, the tests abort.
struct BudgetAllocator;

#[global_allocator]
static ALLOCATOR: BudgetAllocator = BudgetAllocator;

// SAFETY: every allocation is the system allocator's, or null.
unsafe impl GlobalAlloc for BudgetAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(budget) = MEMORY_BUDGET.get() {
            let Some(remaining) = budget.checked_sub(layout.size()) else { return std::ptr::null_mut() };
            MEMORY_BUDGET.set(Some(remaining));
        }
        // SAFETY: the caller's layout is valid.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        MEMORY_BUDGET.set(MEMORY_BUDGET.get().map(|budget| budget + layout.size()));
        // SAFETY: `pointer` came from `alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Repeats `call` under rising memory budgets until it succeeds. Each failure must name its cause.
fn retry_with_more_memory<T>(cells: usize, mut call: impl FnMut() -> Result<T>) -> T {
    for bytes_per_cell in (8..1000).step_by(8) {
        MEMORY_BUDGET.set(Some(bytes_per_cell * cells));
        let result = call();
        MEMORY_BUDGET.set(None);
        match result {
            Ok(value) => {
                assert!(bytes_per_cell > 8, "the smallest budget was enough");
                return value;
            }
            Err(error) => {
                std::assert_matches!(&error, Error::Limit(text) if text.contains("out of memory"))
            }
        }
    }
    panic!("{cells} cells need over 1,000 bytes each");
}

#[test]
fn allocation_failure_returns_error() {
    // The model must be opened outside the budget, even if no other test has opened it yet.
    LazyLock::force(&LEARNED);
    // Powers of 2 and of 3, primes for Rader's and for Bluestein's algorithm, and their multiples.
    for cells in [65_536, 59_049, 65_537, 65_543, 2 * 32_771, 13 * 4096, 3 * 20_011, 251 * 263] {
        let state = State::standing(cells, &WAVES);
        let history = retry_with_more_memory(cells, || LEARNED.start(&state.as_line()));
        let mut gradient = vec![0.0; cells];
        let mut workspace = Workspace::default();
        retry_with_more_memory(cells, || {
            let out =
                LineOutput { heat_flux_gradient: Some((&mut gradient).into()), ..LineOutput::default() };
            evaluate(&history, 5.0, &state.as_line(), (&state.h).into(), out, &mut workspace)
        });
        assert_eq!(gradient, state.evaluate(&history, 5.0).unwrap().gradient);
    }
    let ripples: Vec<_> = (1..100_000)
        .map(|harmonic| Ripple {
            wavenumber: 1e-5 * f64::from(harmonic),
            density: 1e-6.into(),
            ..Ripple::default()
        })
        .collect();
    let spectrum =
        Spectrum { background: Background { density: 1.0, pressure: 1.0 }, drift: 0.0, ripples: &ripples };
    for closure in [&*LEARNED, &create_linear()] {
        retry_with_more_memory(ripples.len(), || closure.start_from_spectrum(&spectrum));
    }
}
