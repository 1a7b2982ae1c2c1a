//! The event bridge and signals.

mod aiming;
mod decoding;
mod replacing;
mod sending;
mod signals;
#[cfg(feature = "threads")]
mod threads;
mod to_scripts;

use crate::support::*;

/// Scripts send it as `number`.
#[derive(Event, GodotConvert, Debug, Clone, PartialEq)]
#[godot(transparent)]
struct Number(i64);

/// Starts an app that notes each [`Number`].
fn start_listening(test: &TestContext, builder: impl FnOnce(&mut App)) -> Trace<i64> {
    let heard = Trace::new();
    test.start(|app| {
        let heard = heard.clone();
        app.add_plugins(GodotDefaultPlugins)
            .add_godot_event_from::<Number>("number")
            .add_observer(move |number: On<Number>| heard.push(number.0));
        builder(app);
    });
    heard
}

/// Evaluates `BevyAppSingleton.<call>` in GDScript.
fn script_calls(test: &TestContext, call: &str) -> bool {
    test.run_script(&format!("return BevyAppSingleton.{call}"), &[])
        .to()
}

fn sender(test: &TestContext) -> GodotEventSender {
    test.world(|world| world.resource::<GodotEventSender>().clone())
}
