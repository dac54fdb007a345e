//! Limits on the time, memory and stack of a jq program.
//!
//! jaq has none, but asks its context for the program at every step. That is where the limits are checked, and since
//! the answer cannot be an error, a program that passes one is unwound.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};
use jaq_json::Val;
use model::size_text;

use super::World;
use crate::effort::Allowance;
use crate::meter;

/// On top of what the input takes.
const MEMORY: isize = 512 << 20;
const RECURSION: usize = 64 << 20;
const BRIEF_MEMORY: isize = 1 << 20;
const BRIEF_RECURSION: usize = 1 << 20;
const STEPS_BETWEEN_CLOCK_READINGS: u32 = 32;

pub(super) struct Guarded;

pub(super) struct Guard<'a> {
    pub world: World<'a>,
    pub allowance: Allowance,
    lut: &'a Lut<Guarded>,
    most_held: isize,
    lowest_stack: usize,
    steps: Cell<u32>,
}

struct Exceeded(String);

impl DataT for Guarded {
    type V<'a> = Val;
    type Data<'a> = &'a Guard<'a>;
}

impl<'a> HasLut<'a, Guarded> for &'a Guard<'a> {
    #[inline]
    fn lut(&self) -> &'a Lut<Guarded> {
        self.check();
        self.lut
    }
}

impl<'a> Guard<'a> {
    pub fn watch<T>(
        lut: &'a Lut<Guarded>,
        world: World<'a>,
        allowance: Allowance,
        input_size: isize,
        work: impl FnOnce(&Guard) -> Result<T, String>,
    ) -> Result<T, String> {
        let (memory, recursion) =
            if allowance.brief { (BRIEF_MEMORY, BRIEF_RECURSION) } else { (MEMORY + input_size.max(0), RECURSION) };
        // Dropping or comparing a value recurses unchecked, as deeply as memory lets the value nest. Only the part of
        // a stack that is used takes memory.
        let stack = recursion + memory as usize * 2;
        let run = || {
            let (most_held, lowest_stack) = (meter::held().wrapping_add(memory), stack_position() - recursion);
            work(&Guard { world, allowance, lut, most_held, lowest_stack, steps: Cell::new(0) })
        };
        catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(stack, stack, run))).unwrap_or_else(|panic| {
            let cause = |Exceeded(cause)| cause;
            Err(panic.downcast().map_or_else(|_| "jq cannot evaluate this".into(), |exceeded| cause(*exceeded)))
        })
    }

    #[inline]
    pub fn check(&self) {
        self.reserve(0);
        if stack_position() < self.lowest_stack {
            stop("it recurses too deeply".into());
        }
        self.steps.set(self.steps.get().wrapping_add(1));
        if self.steps.get().is_multiple_of(STEPS_BETWEEN_CLOCK_READINGS) {
            self.check_time();
        }
    }

    pub fn check_time(&self) {
        if self.allowance.is_spent() {
            stop(self.allowance.refusal());
        }
    }

    /// Stops the program unless it may take `bytes` more.
    #[inline]
    pub fn reserve(&self, bytes: isize) {
        if self.most_held.wrapping_sub(meter::held()) < bytes {
            stop(format!("it used more than the limit of {} of memory", size_text(MEMORY as u64)));
        }
    }
}

#[inline]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

#[cold]
fn stop(cause: String) -> ! {
    resume_unwind(Box::new(Exceeded(cause)))
}
