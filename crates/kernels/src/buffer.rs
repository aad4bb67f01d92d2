//! Memory that starts on a cache line, so that no vector straddles two. A large buffer starts on a huge page.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

const LINE: usize = 64 / size_of::<f32>();
const HUGE_PAGE: usize = (2 << 20) / size_of::<f32>();

#[derive(Default)]
pub struct Buffer {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn zeros(len: usize) -> Self {
        let unit = if len >= HUGE_PAGE / 4 { HUGE_PAGE } else { LINE };
        // Zeros are not touched until they are used, so the room to spare costs no memory.
        let mut memory = vec![0.0_f32; len.next_multiple_of(unit) + unit];
        let start = memory.as_ptr().align_offset(unit * size_of::<f32>());
        if unit == HUGE_PAGE {
            ask_for_huge_pages(&mut memory[start..][..len.next_multiple_of(unit)]);
        }
        Self { memory, start, len }
    }

    pub fn capacity(&self) -> usize {
        self.memory.len() - self.start
    }

    /// Leaves arbitrary values, and never gives memory back.
    pub fn resize(&mut self, len: usize) {
        if len > self.capacity() {
            // With room for the next batch, which may have a few more points.
            *self = Self::zeros(len + len / 4);
        }
        self.len = len;
    }
}

/// With small pages, looking up addresses takes a large share of a kernel's time, and most in a virtual machine.
fn ask_for_huge_pages(_pages: &mut [f32]) {
    #[cfg(target_os = "linux")]
    // SAFETY: it is advice about memory that we own, and changes no value.
    unsafe {
        libc::madvise(_pages.as_mut_ptr().cast(), size_of_val(_pages), libc::MADV_HUGEPAGE);
    }
}

impl From<&[f32]> for Buffer {
    fn from(values: &[f32]) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        self[..].into()
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// Working memory with arbitrary values. It returns to its thread's stack when dropped, still warm for the next use.
pub(crate) struct Scratch(Buffer);

thread_local!(static SPARE: RefCell<Vec<Buffer>> = const { RefCell::new(Vec::new()) });

impl Scratch {
    pub fn new(len: usize) -> Self {
        let mut buffer = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        buffer.resize(len);
        Self(buffer)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.0)));
    }
}

impl Deref for Scratch {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}
