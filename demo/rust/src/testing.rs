//! Runs the game's rules with no engine.

use bevy::{prelude::*, time::TimeUpdateStrategy};

use crate::round::Tuning;

/// The whole game, in which each `update` is one physics step of a 64th of a second.
pub fn game() -> App {
    let mut app = App::new();
    crate::build(&mut app);
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    app.world_mut().spawn(Tuning::default());
    app.update();
    app
}

pub fn play(app: &mut App, seconds: f32) {
    for _ in 0..(seconds * 64.0) as u32 {
        app.update();
    }
}

pub fn count<C: Component>(app: &mut App) -> usize {
    app.world_mut().query::<&C>().iter(app.world()).len()
}
