//! Labels and bars that a designer places, and that follow the game through bindings.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{hero::Hero, round::Round};

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (bind_readouts, bind_health, bind_experience));
}

/// A label that shows one figure of the round.
#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Label, class_name = RoundLabel)]
struct Readout {
    #[gdbevy(export)]
    figure: Figure,
}

#[derive(GodotConvert, Var, Export, Default, Clone, Copy)]
#[godot(via = GString)]
enum Figure {
    #[default]
    Wave,
    Swarm,
    Level,
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = ProgressBar, class_name = HealthBar)]
struct ShowsHealth;

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = ProgressBar, class_name = ExperienceBar)]
struct ShowsExperience;

fn bind_readouts(mut commands: Commands, labels: Query<(Entity, &Readout), Added<Readout>>) {
    for (label, &Readout { figure }) in &labels {
        commands
            .entity(label)
            .bind_resource("text", move |round: &Round| match figure {
                Figure::Wave => format!("Wave {}   {:.0} s", round.wave, round.seconds),
                Figure::Swarm => format!("{} enemies   {} defeated", round.enemies, round.kills),
                Figure::Level => format!("Level {}", round.level),
            });
    }
}

fn bind_health(
    mut commands: Commands,
    bar: Single<Entity, Added<ShowsHealth>>,
    hero: Single<Entity, With<Hero>>,
) {
    commands
        .entity(*bar)
        .bind_property_from(*hero, "value", |hero: &Hero| hero.health);
}

fn bind_experience(mut commands: Commands, bar: Single<Entity, Added<ShowsExperience>>) {
    commands
        .entity(*bar)
        .bind_resource("max_value", Round::experience_for_next_level)
        .bind_resource("value", |round: &Round| round.experience);
}
