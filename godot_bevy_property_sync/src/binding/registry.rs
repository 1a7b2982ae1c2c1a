//! An app's bindings, found by source when that changes and by node when that goes.

use std::{cell::RefCell, mem::take, rc::Rc};

use bevy_ecs::{
    component::ComponentId, entity::EntityHashMap, entity_disabling::Disabled,
    message::MessageCursor, prelude::*,
};
use bevy_platform::{collections::HashMap, hash::FixedHasher};
use godot::prelude::*;
use godot_bevy_core::{GodotHost, GodotNodeHandle, Removals, SceneTreeMessage, report};
use indexmap::IndexMap;

use super::property::Property;

pub(crate) fn write(world: &mut World) {
    let state = &mut *world.non_send::<Bindings>().0.borrow_mut();
    state.end_orphans(world);
    // New bindings come first, so that one which is being replaced does not write again.
    let started = state.start_requests(world);
    let mut failed = Vec::new();
    for watch in state
        .watches
        .values_mut()
        .filter(|it| !it.by_source.is_empty())
    {
        (watch.for_each_changed)(world, &mut |source| {
            for (key, binding) in watch.by_source.get_mut(&source).into_iter().flatten() {
                if !binding.is_new && !binding.write(world, source) {
                    failed.push(key.clone());
                }
            }
        });
    }
    for key in started {
        if let Some((source, binding)) = state.get_mut(&key)
            && take(&mut binding.is_new)
            && !binding.write(world, source)
        {
            failed.push(key);
        }
    }
    failed.iter().for_each(|key| state.end(key));
}

pub(crate) fn catch_up(world: &mut World) {
    world
        .non_send::<Bindings>()
        .0
        .borrow_mut()
        .end_orphans(world);
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Entity(Entity),
    /// Bevy keeps a resource as a component of an entity, which exists once it was inserted.
    Resource,
}

/// A binding whose node or source may not be there yet.
pub(super) struct Request {
    pub target: Entity,
    pub property: String,
    pub source: Source,
    pub component: ComponentId,
    pub source_name: &'static str,
    pub value: Box<dyn Fn(EntityRef) -> Option<Variant>>,
}

/// A non-send resource.
#[derive(Clone, Default)]
pub(crate) struct Bindings(Rc<RefCell<State>>);

/// A node, and the name of its property.
type Key = (InstanceId, Rc<str>);

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    watches: IndexMap<ComponentId, Watch, FixedHasher>,
    /// For each bound property of a node, where its binding is.
    by_node: HashMap<InstanceId, Vec<(Rc<str>, ComponentId, Entity)>>,
    messages: MessageCursor<SceneTreeMessage>,
}

/// The bindings to one type of component.
struct Watch {
    for_each_changed: Box<dyn FnMut(&World, &mut dyn FnMut(Entity))>,
    removals: Removals,
    by_source: EntityHashMap<IndexMap<Key, Binding, FixedHasher>>,
}

struct Binding {
    target: (Entity, GodotNodeHandle),
    property: Property,
    source_name: &'static str,
    value: Box<dyn Fn(EntityRef) -> Option<Variant>>,
    is_new: bool,
}

impl Bindings {
    pub(super) fn watch<C: Component>(&self, world: &mut World) -> ComponentId {
        let component = world.register_component::<C>();
        self.0
            .borrow_mut()
            .watches
            .entry(component)
            .or_insert_with(|| {
                let mut changed = world.query_filtered::<Entity, (Changed<C>, Allow<Disabled>)>();
                Watch {
                    for_each_changed: Box::new(move |world, visit| {
                        changed.iter(world).for_each(visit);
                    }),
                    removals: Removals::default(),
                    by_source: EntityHashMap::default(),
                }
            });
        component
    }

    pub(super) fn request(&self, request: Request) {
        self.0.borrow_mut().requests.push(request);
    }
}

impl State {
    fn start_requests(&mut self, world: &World) -> Vec<Key> {
        let mut started = Vec::new();
        for request in take(&mut self.requests) {
            let source = match request.source {
                Source::Entity(entity) => Some(entity),
                Source::Resource => world.resource_entities().get(request.component),
            };
            let source = source.map(|it| world.get_entity(it)).transpose();
            let (Ok(target), Ok(source), true) = (
                world.get_entity(request.target),
                source,
                world.contains_non_send::<GodotHost>(),
            ) else {
                continue;
            };
            let source = source.filter(|it| it.contains_id(request.component));
            match (target.get::<GodotNodeHandle>(), source) {
                (Some(node), Some(source)) => {
                    started.extend(self.start(request, *node, source.id()));
                }
                _ => self.requests.push(request),
            }
        }
        started
    }

    fn start(&mut self, request: Request, node: GodotNodeHandle, source: Entity) -> Option<Key> {
        let key: Key = (node.instance_id(), request.property.into());
        let binding = Binding {
            target: (request.target, node),
            property: Property::new(Gd::try_from_instance_id(key.0).ok()?, &key.1),
            source_name: request.source_name,
            value: request.value,
            is_new: true,
        };
        self.end(&key);
        self.by_node
            .entry(key.0)
            .or_default()
            .push((key.1.clone(), request.component, source));
        let by_source = &mut self.watches[&request.component].by_source;
        by_source
            .entry(source)
            .or_default()
            .insert(key.clone(), binding);
        Some(key)
    }

    fn get_mut(&mut self, key: &Key) -> Option<(Entity, &mut Binding)> {
        let (_, component, source) = self.by_node.get(&key.0)?.iter().find(|it| it.0 == key.1)?;
        let binding = self.watches[component]
            .by_source
            .get_mut(source)?
            .get_mut(key)?;
        Some((*source, binding))
    }

    fn end(&mut self, key: &Key) {
        let Some(properties) = self.by_node.get_mut(&key.0) else {
            return;
        };
        for (_, component, source) in properties.extract_if(.., |it| it.0 == key.1) {
            let by_source = &mut self.watches[&component].by_source;
            if let Some(bindings) = by_source.get_mut(&source) {
                bindings.swap_remove(key);
                if bindings.is_empty() {
                    by_source.remove(&source);
                }
            }
        }
        if properties.is_empty() {
            self.by_node.remove(&key.0);
        }
    }

    /// Ends the bindings whose node or source has gone.
    fn end_orphans(&mut self, world: &World) {
        let mut orphans = Vec::new();
        let messages = world.resource::<Messages<SceneTreeMessage>>();
        if self.by_node.is_empty() {
            return self.messages.clear(messages);
        }
        for message in self.messages.read(messages) {
            if let SceneTreeMessage::Removed { node, .. } = message {
                let properties = self.by_node.get(&node.instance_id()).into_iter().flatten();
                orphans.extend(properties.map(|it| (node.instance_id(), it.0.clone())));
            }
        }
        for (&component, watch) in &mut self.watches {
            for source in watch.removals.read(world, Some(component)) {
                // `World::resource_scope` removes its resource, but puts it back.
                if let Some(bindings) = watch.by_source.get(&source)
                    && world.get_by_id(source, component).is_none()
                {
                    orphans.extend(bindings.keys().cloned());
                }
            }
        }
        orphans.iter().for_each(|key| self.end(key));
    }
}

impl Binding {
    /// Returns whether the binding goes on.
    fn write(&mut self, world: &World, source: Entity) -> bool {
        // No message tells when an entity gives up a node that was never mirrored.
        if world.get(self.target.0) != Some(&self.target.1) {
            return false;
        }
        let source = world.entity(source);
        let (property, name) = (&self.property, self.source_name);
        let culprit = || format!("the function that binds {property} to `{name}`");
        let Some(value) = report::guard(culprit, || (self.value)(source)).flatten() else {
            return true;
        };
        if !self.property.is_alive() {
            return false;
        }
        let written = self.property.set(&value);
        if let Err(error) = &written {
            report::error(format_args!(
                "{} cannot be bound to `{name}`: {error}",
                self.property
            ));
        }
        written.is_ok()
    }
}
