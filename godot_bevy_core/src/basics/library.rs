//! Keeps the game's library loaded until the process ends.

#![allow(unsafe_code, reason = "the system's library loader has no safe API")]

/// Godot unloads the library as it quits, and any thread that is still running would then crash.
/// Only the editor needs to unload it, and no app starts there.
pub fn pin() {
    #[cfg(all(unix, not(target_family = "wasm")))]
    // SAFETY: `dladdr` fills in a plain struct, and its name is a C string if the call succeeds.
    // With `RTLD_NOLOAD`, `dlopen` only adds a reference and runs no code.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(pin as *const _, &raw mut library) != 0 {
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
    #[cfg(windows)]
    // SAFETY: With `FROM_ADDRESS`, the name is any address in the module, and is not read.
    unsafe {
        use windows_sys::Win32::System::LibraryLoader::*;
        let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
        GetModuleHandleExW(flags, pin as *const _, &mut std::ptr::null_mut());
    }
}
