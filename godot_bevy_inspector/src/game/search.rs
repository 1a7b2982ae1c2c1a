//! Finds entities by name, class, component or id.

use bevy_ecs::prelude::*;
use godot_bevy_core::Mirrored;

use super::listing::{component_name, entities};

pub(super) fn matches(world: &World, search: &str) -> Vec<Entity> {
    let wanted = search.trim().to_lowercase();
    let is_match = |text: &str| contains(text, &wanted);
    let components = world.components().iter_registered().map(|it| it.id());
    let components: Vec<_> = components
        .filter(|&id| is_match(&component_name(world, id)))
        .collect();
    let id = parse_id(wanted.trim_start_matches("entity "));

    let mut found = Vec::new();
    for archetype in world.archetypes().iter() {
        let has_component = components.iter().any(|&id| archetype.contains(id));
        found.extend(entities(archetype).filter(|&entity| {
            has_component
                || id == Some((entity.index_u32(), entity.generation().to_bits()))
                || world.get::<Name>(entity).is_some_and(|it| is_match(it))
                || Mirrored::class_of(world, entity).is_some_and(is_match)
        }));
    }
    found
}

/// This runs for every entity, so plain text gets no copy in lower case.
fn contains(text: &str, lower_case: &str) -> bool {
    if !text.is_ascii() || lower_case.is_empty() {
        return text.to_lowercase().contains(lower_case);
    }
    let mut windows = text.as_bytes().windows(lower_case.len());
    windows.any(|it| it.eq_ignore_ascii_case(lower_case.as_bytes()))
}

/// As Bevy prints one: `12v0`.
fn parse_id(text: &str) -> Option<(u32, u32)> {
    let (index, generation) = text.split_once('v')?;
    Some((index.parse().ok()?, generation.parse().ok()?))
}
