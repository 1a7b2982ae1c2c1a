//! The Bevy section of Godot's performance monitors.

use std::{
    cell::Cell,
    mem::replace,
    rc::Rc,
    time::{Duration, Instant},
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot::{classes::Performance, prelude::*};
use godot_bevy_core::{FrameProfile, GodotHost};

use super::{channel::Line, listing};

/// Godot reads its monitors once a second.
const PERIOD: Duration = Duration::from_millis(500);

/// The monitors that the app has added, and the totals from their last update.
struct Monitors {
    section: String,
    values: HashMap<String, Rc<Cell<f64>>>,
    updated: Option<Instant>,
    last: FrameProfile,
}

pub(super) fn install(app: &mut App) {
    let world = app.world();
    let section = match world.non_send::<Line>().is_alone() {
        true => "Bevy".into(),
        false => format!(
            "Bevy {}",
            world.non_send::<GodotHost>().node().instance_id()
        ),
    };
    app.insert_non_send(Monitors {
        section,
        values: HashMap::new(),
        updated: None,
        last: FrameProfile::default(),
    });
}

pub(super) fn update(world: &mut World) {
    let mut monitors = world.non_send_mut::<Monitors>();
    if monitors.updated.is_some_and(|it| it.elapsed() < PERIOD) {
        return;
    }
    monitors.updated = Some(Instant::now());
    // It is first inserted here, which leaves the start-up schedules out.
    let now = world.get_resource_or_init::<FrameProfile>().clone();
    let entities = listing::game_entity_count(world);

    let mut monitors = world.non_send_mut::<Monitors>();
    let last = replace(&mut monitors.last, now.clone());
    let frames = now.frames.saturating_sub(last.frames).max(1) as f64;
    monitors.set("Entities", entities as f64);
    // The editor shows whole numbers, and a few events must not read as none.
    let events = now.events.saturating_sub(last.events) as f64;
    monitors.set("Events a frame", (events / frames).ceil());
    for (label, total) in now.schedules {
        let before = last.schedules.iter().find(|(it, _)| *it == label);
        let time = total.saturating_sub(before.map(|it| it.1).unwrap_or_default());
        monitors.set(
            &format!("{label:?} (µs)"),
            time.as_secs_f64() * 1e6 / frames,
        );
    }
}

impl Monitors {
    fn set(&mut self, name: &str, value: f64) {
        let id = format!("{}/{}", self.section, name.replace('/', " "));
        let cell = self.values.entry(id).or_insert_with_key(|id| {
            let cell = Rc::<Cell<f64>>::default();
            let shown = cell.clone();
            let read = Callable::from_fn("bevy_monitor", move |_| shown.get());
            Performance::singleton().add_custom_monitor(id, &read);
            cell
        });
        cell.set(value);
    }
}

impl Drop for Monitors {
    fn drop(&mut self) {
        for id in self.values.keys() {
            Performance::singleton().remove_custom_monitor(id);
        }
    }
}
