//! Keeps a daemon that runs for weeks no larger than its work needs.
#![expect(unsafe_code, reason = "these calls to the allocator and the kernel have no safe wrapper")]

use std::fs;

/// To be called before any thread starts: glibc would give each a heap of its own.
pub fn use_one_heap() {
    // SAFETY: this only sets a number in the allocator, under its own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// glibc keeps what a large request once needed unless it is asked not to.
pub fn trim_heap() {
    // SAFETY: this releases only pages that are free, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lets go of the program's code. The kernel maps it in large pieces, so a little use brings in nearly all of it.
/// Whatever is still in use comes back from the page cache.
pub fn shed_code() {
    for line in fs::read_to_string("/proc/self/maps").unwrap_or_default().lines() {
        if let Some((start, end)) = unmodified_mapping(line) {
            // SAFETY: no page in this range differs from its file, so each reads the same after it is dropped.
            unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_DONTNEED) };
        }
    }
}

/// Code, or the read-only start of an ELF file. Its later read-only parts hold relocated pointers.
fn unmodified_mapping(line: &str) -> Option<(usize, usize)> {
    let [range, access, offset, _device, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let hex = |digits| usize::from_str_radix(digits, 16).ok();
    let is_unmodified = inode != "0" && (access == "r-xp" || access == "r--p" && hex(offset)? == 0);
    let (start, end) = range.split_once('-').filter(|_| is_unmodified)?;
    hex(start).zip(hex(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mappings_that_cannot_have_been_written_are_shed() {
        let mapping = |fields| unmodified_mapping(&format!("1000-3000 {fields} /usr/bin/my verger"));
        assert_eq!(mapping("r-xp 001f9000 fe:00 7"), Some((0x1000, 0x3000)));
        assert_eq!(mapping("r--p 00000000 fe:00 7"), Some((0x1000, 0x3000)));
        for written in ["r--p 006c0000 fe:00 7", "rw-p 00000000 fe:00 7", "r-xp 00000000 00:00 0"] {
            assert_eq!(mapping(written), None);
        }
    }
}
