//! Gives memory back. glibc keeps what a large request once needed unless it is asked not to; other
//! allocators need no asking.
#![expect(unsafe_code, reason = "glibc's tuning calls have no safe wrapper")]

/// To be called before any thread starts: each would get a heap of its own.
pub fn keep_small() {
    // SAFETY: this only sets a number in the allocator, under its own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

pub fn trim_if(is_resting: bool) {
    if is_resting {
        // SAFETY: this releases only pages that are free, under the allocator's own lock.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
