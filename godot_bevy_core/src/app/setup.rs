//! Names the mistakes that a game can make in setting itself up.

use std::sync::atomic::{AtomicU32, Ordering};

use godot::{classes::Engine, prelude::*};

use super::BevyApp;
use crate::basics::report;

/// `#[bevy_app]` asks this of the game's `Node`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this game and godot_bevy use two different copies of the `godot` crate",
    label = "needs the one that godot_bevy uses",
    note = "depend on `godot = \"0.5\"` from crates.io; to use a git version, put it under `[patch.crates-io]`",
    note = "`cargo tree --duplicates` shows who asks for each"
)]
pub trait SameGodot {
    const CHECK: () = ();
}

#[diagnostic::do_not_recommend]
impl SameGodot for Node {}

/// How many more frames a game has to build its first app in. Zero once it has one.
static GRACE: AtomicU32 = AtomicU32::new(60);

pub(super) fn note_app() {
    GRACE.store(0, Ordering::Relaxed);
}

/// `#[bevy_app]` calls this in each frame.
#[doc(hidden)]
pub fn check_for_app() {
    let left = GRACE.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1));
    if left == Ok(1) && !Engine::singleton().is_editor_hint() {
        report::warn(format_args!(
            "Bevy is not running, because the game has no BevyApp node. Save a scene whose root is \
             one, and add it in Project Settings > Globals as an autoload named `{}`",
            BevyApp::SINGLETON_NAME
        ));
    }
}
