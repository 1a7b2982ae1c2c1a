//! Ends a run whose main thread is stuck, and so cannot notice a timeout.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

/// Time for the main thread to notice the timeout by itself.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Watchdog(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    pub fn start(test: &'static str, timeout: Duration) -> Self {
        let (leash, released) = mpsc::channel();
        let thread = thread::spawn(move || {
            if released.recv_timeout(timeout + GRACE) == Err(RecvTimeoutError::Timeout) {
                println!("{test} timed out after {timeout:?} while blocking the main thread");
                std::process::abort();
            }
        });
        Self(Some((leash, thread)))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // The thread must be gone before Godot unloads the library.
        if let Some((leash, thread)) = self.0.take() {
            drop(leash);
            let _ = thread.join();
        }
    }
}
