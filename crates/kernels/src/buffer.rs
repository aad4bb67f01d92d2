//! Memory that starts on a cache line, so that no vector straddles two. A large buffer starts on a huge page.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

const FLOATS_PER_CACHE_LINE: usize = 64 / size_of::<f32>();
const FLOATS_PER_HUGE_PAGE: usize = (2 << 20) / size_of::<f32>();

/// A slice of floats that owns its aligned memory.
#[derive(Default)]
pub struct AlignedBuffer {
    memory: Vec<f32>,
    /// The index of the first aligned float in `memory`.
    start: usize,
    len: usize,
}

impl AlignedBuffer {
    pub fn zeros(len: usize) -> Self {
        let alignment = if len >= FLOATS_PER_HUGE_PAGE / 4 { FLOATS_PER_HUGE_PAGE } else { FLOATS_PER_CACHE_LINE };
        // The system maps zeroed pages only when they are first used, so the spare room costs no memory.
        let mut memory = vec![0.0_f32; len.next_multiple_of(alignment) + alignment];
        let start = memory.as_ptr().align_offset(alignment * size_of::<f32>());
        if alignment == FLOATS_PER_HUGE_PAGE {
            ask_for_huge_pages(&mut memory[start..][..len.next_multiple_of(alignment)]);
        }
        Self { memory, start, len }
    }

    pub fn capacity(&self) -> usize {
        self.memory.len() - self.start
    }

    /// The values are arbitrary afterwards. Memory is never given back.
    pub fn resize(&mut self, len: usize) {
        if len > self.capacity() {
            // The extra quarter is for the next batch, which may have a few more points.
            *self = Self::zeros(len + len / 4);
        }
        self.len = len;
    }
}

/// With small pages, translating addresses takes much of a kernel's time, above all in a virtual machine.
fn ask_for_huge_pages(_pages: &mut [f32]) {
    #[cfg(target_os = "linux")]
    // SAFETY: the range is a slice that we borrow mutably, and this advice changes none of its values.
    unsafe {
        libc::madvise(_pages.as_mut_ptr().cast(), size_of_val(_pages), libc::MADV_HUGEPAGE);
    }
}

impl From<&[f32]> for AlignedBuffer {
    fn from(values: &[f32]) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl Clone for AlignedBuffer {
    fn clone(&self) -> Self {
        self[..].into()
    }
}

impl Deref for AlignedBuffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for AlignedBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// Working memory with arbitrary values. When dropped, it is kept for the thread's next use, while still in cache.
pub(crate) struct Scratch(AlignedBuffer);

thread_local!(static SPARE_BUFFERS: RefCell<Vec<AlignedBuffer>> = const { RefCell::new(Vec::new()) });

impl Scratch {
    pub fn new(len: usize) -> Self {
        let mut buffer = SPARE_BUFFERS.with_borrow_mut(Vec::pop).unwrap_or_default();
        buffer.resize(len);
        Self(buffer)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        SPARE_BUFFERS.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.0)));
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
