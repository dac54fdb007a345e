//! Counts each thread's memory, to put a limit on libraries that have none.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

/// Added to every allocation, so that a limit on memory also bounds how deeply values can nest.
const OVERHEAD: isize = 128;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
}

/// Wraps the global allocator. Without it, jq maps have no memory limit.
pub struct Metered<A>(pub A);

/// What this thread has allocated less what it has freed. Only a difference between two readings means anything.
#[inline]
pub(crate) fn held() -> isize {
    HELD.get()
}

#[inline]
fn add(bytes: isize) {
    HELD.set(HELD.get().wrapping_add(bytes));
}

// SAFETY: every call goes to the inner allocator unchanged, and the counter neither allocates nor has a destructor.
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        add(layout.size() as isize + OVERHEAD);
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        add(layout.size() as isize + OVERHEAD);
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        add(size as isize - layout.size() as isize);
        unsafe { self.0.realloc(pointer, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        add(-(layout.size() as isize) - OVERHEAD);
        unsafe { self.0.dealloc(pointer, layout) }
    }
}
