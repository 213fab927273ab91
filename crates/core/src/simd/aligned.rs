//! Buffers that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

pub const LINE_BYTES: usize = 64;

pub struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn zeroed(len: usize) -> Self {
        let mut storage = vec![T::default(); len + LINE_BYTES / size_of::<T>()];
        let start = storage.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>();
        storage.truncate(start + len);
        Self { storage, start }
    }

    /// WebAssembly's allocator has no size classes, so that buffers gain nothing by sharing an allocation.
    #[cfg(target_family = "wasm")]
    pub fn runs(count: usize, len: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |_| Self::zeroed(len))
    }
}

impl<T: Copy + Default> Clone for Aligned<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}
