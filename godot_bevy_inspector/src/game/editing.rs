//! Applies an edit as an ordinary change, or says why not.

use std::any::TypeId;

use bevy_ecs::{
    component::{ComponentId, ComponentInfo},
    prelude::*,
    resource::IsResource,
};
use bevy_reflect::{Access, ParsedPath, ReflectPath};
use bevy_transform::prelude::GlobalTransform;
use godot_bevy_core::report;

use super::{listing, text::clipped, values};
use crate::protocol::{Edit, Place, Step};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the entity has gone")]
    NoEntity,
    #[error("the entity has no such component any more")]
    NoComponent,
    #[error("the component has no such field any more")]
    NoField,
    #[error("the component is immutable")]
    Immutable,
    #[error("it is worked out from `Transform`")]
    Derived,
    #[error("Bevy's own resources are read-only")]
    BevysOwn,
    #[error("that is not a `{0}`")]
    WrongType(String),
    #[error("{0} is out of range for {1}")]
    OutOfRange(String, String),
    #[error("the variant `{0}` has fields, for which there are no values")]
    VariantHasFields(&'static str),
    #[error("the component's own reflection code failed")]
    Failed,
}

/// Why no field of this component can be edited.
pub(super) fn lock(world: &World, entity: Entity, info: &ComponentInfo) -> Option<Refusal> {
    if !info.mutable() {
        return Some(Refusal::Immutable);
    }
    if info.type_id() == Some(TypeId::of::<GlobalTransform>()) {
        return Some(Refusal::Derived);
    }
    // Their setters keep rules, such as a timestep above zero, whose breach would panic.
    let is_resource = world.get::<IsResource>(entity).is_some();
    (is_resource && is_bevys(info)).then_some(Refusal::BevysOwn)
}

/// A game's own crate may have a name such as `bevy_jam`.
pub(super) fn is_bevys(info: &ComponentInfo) -> bool {
    let name = info.name();
    let library = name
        .strip_prefix("bevy_")
        .and_then(|it| it.split_once("::"));
    let libraries = [
        "app",
        "asset",
        "diagnostic",
        "ecs",
        "input",
        "state",
        "time",
        "transform",
    ];
    library.is_some_and(|(it, _)| libraries.contains(&it))
}

pub(super) fn apply(world: &mut World, edit: &Edit) -> Result<(), Refusal> {
    let Edit { place, axis, value } = edit;
    let entity = Entity::try_from_bits(place.entity).filter(|&it| world.get_entity(it).is_ok());
    let entity = entity.ok_or(Refusal::NoEntity)?;
    let info = world
        .components()
        .get_info(ComponentId::new(place.component));
    let info = info.ok_or(Refusal::NoComponent)?;
    if let Some(refusal) = lock(world, entity, info) {
        return Err(refusal);
    }
    let type_id = info.type_id().ok_or(Refusal::NoComponent)?;
    let mut component = world
        .get_reflect_mut(entity, type_id)
        .map_err(|_| Refusal::NoComponent)?;

    let path = ParsedPath::from(place.path.iter().map(access).collect::<Vec<_>>());
    let write = || {
        // A refused edit is no change.
        let root = component.bypass_change_detection().as_partial_reflect_mut();
        let field = (&path)
            .reflect_element_mut(root)
            .or(Err(Refusal::NoField))?;
        let new = values::edited(field, value, *axis)?;
        match (field.try_as_reflect_mut(), new.try_into_reflect()) {
            // `apply` would go part by part, and leave out those that are not reflected.
            (Some(field), Ok(new)) => field.set(new).or(Err(Refusal::Failed)),
            (Some(field), Err(variant)) => field.try_apply(&*variant).or(Err(Refusal::Failed)),
            (None, _) => Err(Refusal::Failed),
        }
    };
    report::guard(|| "the inspector's edit".into(), write).unwrap_or(Err(Refusal::Failed))?;
    component.set_changed();
    Ok(())
}

pub(super) fn describe(world: &World, place: &Place) -> String {
    let component = listing::component_name(world, ComponentId::new(place.component));
    let steps: String = place.path.iter().map(|it| access(it).to_string()).collect();
    format!("`{component}{}`", clipped(steps, 200))
}

fn access(step: &Step) -> Access<'static> {
    match step {
        Step::Field(name) => Access::Field(name.clone().into()),
        Step::Position(index) => Access::TupleIndex(*index),
        Step::Element(index) => Access::ListIndex(*index),
    }
}
