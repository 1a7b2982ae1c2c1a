//! The components of the selected entity, as lists of fields.

use std::any::TypeId;

use bevy_ecs::{component::ComponentInfo, prelude::*, resource::IsResource};
use bevy_reflect::{PartialReflect, Reflect, ReflectRef};
use bevy_transform::components::GlobalTransform;
use godot_bevy_core::{Groups, Mirrored, report};

use super::{
    editing::{self, Refusal},
    listing,
    text::clipped,
    values,
};
use crate::protocol::{ComponentView, Details, Field, Step, Value};

const MOST_FIELDS: usize = 500;
const MOST_ELEMENTS: usize = 50;
const DEEPEST: usize = 8;

pub(super) fn of(world: &World, entity: Entity) -> Option<Details> {
    let marker = world.component_id::<IsResource>();
    let components = world.inspect_entity(entity).ok()?;
    let mut components: Vec<_> = components.filter(|it| Some(it.id()) != marker).collect();
    // The game's own come first, and `GlobalTransform` after `Transform`.
    components.sort_by_cached_key(|it| {
        let name = listing::component_name(world, it.id());
        (is_ours(it), editing::is_bevys(it), is_global(it), name)
    });

    let mut budget = MOST_FIELDS;
    let view = |info| component(world, entity, info, &mut budget);
    let name = listing::name(world, entity);
    Some(Details {
        entity: entity.to_bits(),
        title: match Mirrored::class_of(world, entity) {
            Some(class) => format!("{name}: {class}, entity {entity}"),
            None => format!("{name}: entity {entity}"),
        },
        components: components.into_iter().map(view).collect(),
    })
}

fn component(
    world: &World,
    entity: Entity,
    info: &ComponentInfo,
    budget: &mut usize,
) -> ComponentView {
    let reflected = (info.type_id()).and_then(|id| world.get_reflect(entity, id).ok());
    let mut fields = Fields {
        found: Vec::new(),
        path: Vec::new(),
        budget,
        is_cut: false,
    };
    // Its matrix would tell a reader little.
    let global =
        (world.get(entity).filter(|_| is_global(info))).map(GlobalTransform::compute_transform);
    let reflected = global.as_ref().map(Reflect::as_reflect).or(reflected);
    let lock = editing::lock(world, entity, info);
    let note = match reflected {
        _ if info.type_id() == Some(TypeId::of::<Groups>()) => world
            .get::<Groups>(entity)
            .map(|it| clipped(it.iter().collect::<Vec<_>>().join(", "), 200)),
        Some(value) => {
            // This runs the game's own `Debug` and `Reflect` code.
            let culprit = || format!("showing `{}`", info.name());
            let shown = report::guard(culprit, || fields.add(value.as_partial_reflect()));
            let failure = shown.is_none().then(|| Refusal::Failed.to_string());
            let cut = fields.is_cut.then(|| "too large to show in full".into());
            failure.or(lock.as_ref().map(ToString::to_string)).or(cut)
        }
        None if is_ours(info) => None,
        // A marker has nothing more to show.
        None if info.layout().size() == 0 => None,
        None if info.name().contains('<') => {
            Some("derive `Reflect`, and call `register_type` for it, to see its fields".into())
        }
        None => Some("derive `Reflect` to see its fields".into()),
    };
    ComponentView {
        id: info.id().index(),
        name: listing::component_name(world, info.id()),
        note: note.unwrap_or_default(),
        is_editable: lock.is_none(),
        fields: fields.found,
    }
}

fn is_global(info: &ComponentInfo) -> bool {
    info.type_id() == Some(TypeId::of::<GlobalTransform>())
}

fn is_ours(info: &ComponentInfo) -> bool {
    info.name().starts_with("godot_bevy_")
}

struct Fields<'a> {
    found: Vec<Field>,
    path: Vec<Step>,
    budget: &'a mut usize,
    is_cut: bool,
}

impl Fields<'_> {
    fn add(&mut self, value: &dyn PartialReflect) {
        if let Some(leaf) = values::read(value) {
            return self.push(leaf);
        }
        let step = |name: Option<&str>, index| match name {
            Some(name) => Step::Field(name.into()),
            None => Step::Position(index),
        };
        match value.reflect_ref() {
            ReflectRef::Struct(it) => self.add_parts(
                None,
                (0..it.field_len()).filter_map(|i| Some((step(it.name_at(i), i), it.field_at(i)?))),
            ),
            ReflectRef::TupleStruct(it) => {
                self.add_parts(None, (0..).map(Step::Position).zip(it.iter_fields()));
            }
            ReflectRef::Tuple(it) => {
                self.add_parts(None, (0..).map(Step::Position).zip(it.iter_fields()));
            }
            ReflectRef::List(it) => self.add_elements(it.len(), it.iter()),
            ReflectRef::Array(it) => self.add_elements(it.len(), it.iter()),
            ReflectRef::Enum(it) => {
                let fields = it.iter_fields().enumerate();
                let fields = fields.map(|(i, field)| (step(field.name(), i), field.value()));
                self.add_parts(Some(values::choice(it)), fields);
            }
            _ => self.push(values::shown(format_args!("{value:?}"))),
        }
    }

    fn add_elements<'v>(&mut self, len: usize, all: impl Iterator<Item = &'v dyn PartialReflect>) {
        self.is_cut |= len > MOST_ELEMENTS;
        let heading = Value::Shown(format!("length {len}"));
        self.add_parts(
            Some(heading),
            (0..MOST_ELEMENTS).map(Step::Element).zip(all),
        );
    }

    fn add_parts<'v>(
        &mut self,
        heading: Option<Value>,
        parts: impl Iterator<Item = (Step, &'v dyn PartialReflect)>,
    ) {
        // The component's own name heads its fields.
        if heading.is_some() || !self.path.is_empty() {
            self.push(heading.unwrap_or(Value::Heading));
        }
        for (step, part) in parts {
            if *self.budget == 0 || self.path.len() == DEEPEST {
                self.is_cut = true;
                return;
            }
            self.path.push(step);
            self.add(part);
            self.path.pop();
        }
    }

    fn push(&mut self, value: Value) {
        *self.budget = self.budget.saturating_sub(1);
        let path = self.path.clone();
        self.found.push(Field { path, value });
    }
}
