//! Takes a lock, whether or not it is poisoned.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No holder of a lock leaves its state half changed, so a poisoned lock is still good to use.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
