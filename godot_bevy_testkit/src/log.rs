//! What Godot has logged, and no test has claimed.

use std::cell::RefCell;

use godot::{
    classes::{Logger, Os},
    prelude::*,
};

use crate::script;

pub(crate) struct Log {
    logger: Variant,
    unclaimed: RefCell<Vec<Entry>>,
}

pub(crate) struct Entry {
    /// An error or a warning, as opposed to a `print`.
    pub is_problem: bool,
    pub text: String,
}

impl Log {
    pub fn attach() -> Self {
        let logger = script::compile(include_str!("logger.gd")).instantiate(&[]);
        Os::singleton().add_logger(&logger.to::<Gd<Logger>>());
        Self {
            logger,
            unclaimed: RefCell::default(),
        }
    }

    pub fn take(&self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<String> {
        let new_entries = self.logger.call("take", &[]).to::<VarArray>();
        let mut unclaimed = self.unclaimed.borrow_mut();
        unclaimed.extend(new_entries.iter_shared().map(|entry| {
            let entry = entry.to::<VarArray>();
            Entry {
                is_problem: entry.at(0).to(),
                text: entry.at(1).to(),
            }
        }));
        unclaimed
            .extract_if(.., |entry| is_wanted(entry))
            .map(|entry| entry.text)
            .collect()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        Os::singleton().remove_logger(&self.logger.to::<Gd<Logger>>());
    }
}
