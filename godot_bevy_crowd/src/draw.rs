//! Draws the crowds.
//!
//! [`placing`] writes each changed entity's sprites or meshes into their slots of a [`Sheet`], which
//! keeps them in the order of spawning. The sheet then hands them to Godot in [`pages`], each a
//! `MultiMesh` of one [`Style`]. The [`Gallery`] lets sprites with different textures and frames share
//! a style.

mod atlas;
mod batching;
mod gallery;
mod pages;
mod placing;
mod shader;
mod sheet;
mod sorting;
mod style;

use bevy_ecs::{prelude::*, system::SystemState};
use godot::{classes::RenderingServer, prelude::*};
use godot_bevy_transform::{Teleport, propagate_transforms};

use crate::{crowds::Crowds, stage::Stage};
pub(crate) use gallery::{Gallery, PictureKey};
pub(crate) use placing::History;
use placing::Placing;
pub(crate) use sheet::Sheet;
pub(crate) use sorting::PastRows;
use sorting::Sorting;
pub(crate) use style::{MeshStyle, SpriteStyle, Style};

/// What a crowd takes from its parent and its viewport. No signal tells of a change.
#[derive(Default)]
pub(crate) struct Conditions {
    rules: Rules,
    sorting: Option<Sorting>,
    /// The time that passes for its animations in this frame.
    delta: f64,
}

/// If these change, every entity has to be placed again.
#[derive(Default, Clone, Copy, PartialEq)]
struct Rules {
    is_sorted: bool,
    snaps: bool,
    /// Whether the viewport takes colours in linear space.
    is_linear: bool,
    /// Whether the project interpolates, and whether the parent does.
    can_interpolate: bool,
    interpolates: bool,
}

impl Conditions {
    fn of(stage: &Stage) -> Self {
        let node: &Node = &stage.node;
        let viewport = node.get_viewport().filter(|_| !stage.is_3d);
        let parent = (!stage.is_3d).then(|| stage.parent.clone().try_cast().ok());
        let sorting = parent
            .flatten()
            .and_then(|it| Sorting::under(it, &stage.past_rows));
        let rules = Rules {
            is_sorted: sorting.is_some(),
            snaps: (viewport.as_ref())
                .is_some_and(|it| it.is_snap_2d_transforms_to_pixel_enabled()),
            // The Compatibility renderer has no rendering device, and keeps sRGB even then.
            is_linear: viewport.is_some_and(|it| it.is_using_hdr_2d())
                && RenderingServer::singleton()
                    .get_rendering_device()
                    .is_some(),
            can_interpolate: node.get_tree().is_physics_interpolation_enabled(),
            interpolates: node.is_physics_interpolated(),
        };
        let delta = node.can_process().then(|| node.get_process_delta_time());
        Self {
            rules,
            sorting,
            delta: delta.unwrap_or_default(),
        }
    }
}

/// In `First` and `FixedFirst`, whichever opens the physics step.
pub(crate) fn begin_step(world: &mut World, placing: &mut SystemState<Placing>) {
    if world.non_send::<History>().is_due() {
        end_teleports(world, placing, |it| it.remember());
    }
}

/// In `FixedFirst`, when the nodes that `First` has added are there too.
pub(crate) fn remember_sorted_nodes(world: &mut World) {
    for (_, stage) in &mut world.non_send_mut::<Crowds>().stages {
        let rules = stage.conditions.rules;
        if rules.is_sorted && rules.can_interpolate && !stage.has_gone() {
            stage.past_rows.remember(stage.parent.clone().cast());
        }
    }
}

pub(crate) fn draw(world: &mut World, placing: &mut SystemState<Placing>) {
    let mut crowds = world.non_send_mut::<Crowds>();
    if crowds.stages.is_empty() {
        return crowds.fresh.clear();
    }
    let has_new_rules = update_conditions(&mut crowds);
    crowds.compact();
    let has_nested = !crowds.nested.is_empty();
    restore_animations(world);
    if has_nested {
        propagate_transforms(world);
    }
    end_teleports(world, placing, |it| it.place_all(has_new_rules));

    let mut buffers = world.non_send_mut::<Gallery>().update();
    let crowds = world.non_send_mut::<Crowds>().into_inner();
    for (_, cohort) in crowds.cohorts.iter_mut() {
        if std::mem::take(&mut cohort.is_dirty) {
            crowds.sheets[cohort.sheet].mark_dirty(&cohort.styles);
        }
    }
    for (_, sheet) in crowds.sheets.iter_mut() {
        let stage = &crowds.stages[sheet.stage];
        if !stage.has_gone() {
            sheet.show(stage, &mut buffers);
        }
    }
    world.non_send_mut::<Gallery>().buffers = Some(buffers);
}

/// An entity that has lost its `SpriteAnimation` plays what was authored, as its nodes would.
fn restore_animations(world: &mut World) {
    let crowds = world.non_send::<Crowds>();
    let authored = |&entity: &Entity| Some((entity, crowds.cohort_of(entity)?.kind.animation?));
    for (entity, animation) in Vec::from_iter(crowds.restored.iter().filter_map(authored)) {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert_if_new(animation);
        }
    }
}

fn end_teleports(
    world: &mut World,
    state: &mut SystemState<Placing>,
    run: impl FnOnce(&mut Placing),
) {
    let mut placing = state
        .get_mut(world)
        .expect("the plugin has added all of it");
    let teleported = placing.take_teleports();
    run(&mut placing);
    for entity in teleported {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<Teleport>();
        }
    }
}

/// Returns whether any crowd has other rules now.
fn update_conditions(crowds: &mut Crowds) -> bool {
    let stages = crowds.stages.iter().filter(|(_, it)| !it.has_gone());
    let mut all = Vec::from_iter(stages.map(|(key, stage)| (key, Conditions::of(stage))));
    sorting::note_shared_scopes(all.iter_mut().filter_map(|it| it.1.sorting.as_mut()));
    let mut has_new_rules = false;
    for (key, new) in all {
        let stage = &mut crowds.stages[key];
        let old = &stage.conditions;
        if old.rules.is_sorted != new.rules.is_sorted {
            (stage.node.clone().cast::<Node2D>()).set_y_sort_enabled(new.rules.is_sorted);
        }
        if let Some(sheet) = stage.shared_sheet.filter(|_| old.sorting != new.sorting) {
            crowds.sheets[sheet].mark_all_dirty();
        }
        has_new_rules |= old.rules != new.rules && !stage.is_new;
        (stage.conditions, stage.is_new) = (new, false);
    }
    has_new_rules
}
