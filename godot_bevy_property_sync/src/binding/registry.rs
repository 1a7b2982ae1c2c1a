//! An app's bindings. Each is kept with its node, and found by its source when that changes.

use std::mem::take;

use bevy_ecs::{
    change_detection::Tick,
    component::ComponentId,
    entity::{EntityHashMap, EntityIndexSet},
    prelude::*,
    world::DeferredWorld,
};
use bevy_platform::hash::FixedHasher;
use godot::prelude::*;
use godot_bevy_core::{GodotHost, GodotNodeHandle, IncludeDisabled, NodeRow, NodeTable, report};
use indexmap::IndexMap;

use super::property::Property;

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

/// The requests for bindings, and which entities' nodes are bound to each source.
#[derive(Default)]
pub(crate) struct Bindings {
    /// The latest for each property of each entity.
    requests: IndexMap<(Entity, String), Request, FixedHasher>,
    watches: IndexMap<ComponentId, Watch, FixedHasher>,
    removed_sources: Vec<(ComponentId, Entity)>,
}

/// The bindings to one type of component.
struct Watch {
    for_each_changed: Box<dyn FnMut(&World, &mut dyn FnMut(Entity))>,
    targets: EntityHashMap<EntityIndexSet>,
}

/// The bindings of one node.
#[derive(Default)]
pub(crate) struct BoundProperties(Vec<Binding>);

struct Binding {
    request: Request,
    source: Entity,
    node: InstanceId,
    property: Property,
    /// When the source had last changed, as of the last write.
    written: Option<Tick>,
}

/// Replaces the property's binding or request, even if this one has to wait.
pub(super) fn request(world: &mut World, request: Request) {
    NodeTable::<BoundProperties>::scope(&mut world.into(), |table, world| {
        if let Some(row) = table.row_mut(request.target) {
            row.end_all(world, |it| it.request.property == request.property);
        }
    });
    let key = (request.target, request.property.clone());
    (world.non_send_mut::<Bindings>().requests).insert(key, request);
}

pub(crate) fn write(world: &mut World) {
    end_orphans(world);
    let mut targets = start_requests(world);
    let mut watches = take(&mut world.non_send_mut::<Bindings>().watches);
    for watch in watches.values_mut().filter(|it| !it.targets.is_empty()) {
        (watch.for_each_changed)(world, &mut |source| {
            targets.extend(watch.targets.get(&source).into_iter().flatten());
        });
    }
    world.non_send_mut::<Bindings>().watches = watches;
    write_targets(&mut world.into(), targets);
}

/// Ends the bindings whose source was removed.
pub(crate) fn end_orphans(world: &mut World) {
    for (component, source) in take(&mut world.non_send_mut::<Bindings>().removed_sources) {
        // `World::resource_scope` removes its resource, but puts it back.
        if world.get_by_id(source, component).is_some() {
            continue;
        }
        NodeTable::<BoundProperties>::scope(&mut world.into(), |table, world| {
            for target in targets(world, component, source) {
                if let Some(row) = table.row_mut(target) {
                    row.end_all(world, |it| it.is_fed_by(component, source));
                }
            }
        });
    }
}

fn write_targets(world: &mut DeferredWorld, targets: Vec<Entity>) {
    if targets.is_empty() {
        return;
    }
    NodeTable::<BoundProperties>::scope(world, |table, world| {
        for target in targets {
            let mut position = 0;
            // A setter may free the node, so the table is asked again for each.
            while let Some((row, node)) = table.get_mut(target)
                && let Some(binding) = row.0.get_mut(position)
            {
                match binding.write(node, world) {
                    true => position += 1,
                    false => row.end(position, world),
                }
            }
        }
    });
}

/// Follows the changes and the removals of `C` from now on.
pub(super) fn watch<C: Component>(world: &mut World) -> ComponentId {
    let component = world.register_component::<C>();
    if world
        .non_send::<Bindings>()
        .watches
        .contains_key(&component)
    {
        return component;
    }
    let mut changed = world.query_filtered::<Entity, (Changed<C>, IncludeDisabled)>();
    let watch = Watch {
        for_each_changed: Box::new(move |world, visit| changed.iter(world).for_each(visit)),
        targets: EntityHashMap::default(),
    };
    world
        .non_send_mut::<Bindings>()
        .watches
        .insert(component, watch);
    // A despawned source shows its last value.
    world.add_observer(move |source: On<Despawn, C>, mut world: DeferredWorld| {
        let targets = targets(&world, component, source.entity);
        write_targets(&mut world, targets);
    });
    world.add_observer(
        move |source: On<Remove, C>, mut bindings: NonSendMut<Bindings>| {
            if bindings.watches[&component]
                .targets
                .contains_key(&source.entity)
            {
                bindings.removed_sources.push((component, source.entity));
            }
        },
    );
    component
}

fn targets(world: &World, component: ComponentId, source: Entity) -> Vec<Entity> {
    let watch = &world.non_send::<Bindings>().watches[&component];
    watch
        .targets
        .get(&source)
        .into_iter()
        .flatten()
        .copied()
        .collect()
}

/// Returns the entities that have a new binding.
fn start_requests(world: &mut World) -> Vec<Entity> {
    let mut started = Vec::new();
    for (key, request) in take(&mut world.non_send_mut::<Bindings>().requests) {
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
        match target.get::<GodotNodeHandle>().zip(source) {
            Some((node, source)) => {
                started.push(request.target);
                start(node.instance_id(), source.id(), request, world);
            }
            None => _ = (world.non_send_mut::<Bindings>().requests).insert(key, request),
        }
    }
    started
}

fn start(id: InstanceId, source: Entity, request: Request, world: &mut World) {
    let (target, component) = (request.target, request.component);
    NodeTable::open(world, target, |_| BoundProperties::default());
    NodeTable::<BoundProperties>::scope(&mut world.into(), |table, world| {
        if let Some(row) = table.row_mut(target) {
            row.0.push(Binding {
                property: Property::new(&request.property),
                request,
                source,
                node: id,
                written: None,
            });
            let watch = &mut world.non_send_mut::<Bindings>().into_inner().watches[&component];
            watch.targets.entry(source).or_default().insert(target);
        }
    });
}

impl BoundProperties {
    fn end_all(&mut self, world: &mut DeferredWorld, is_ended: impl Fn(&Binding) -> bool) {
        while let Some(position) = self.0.iter().position(&is_ended) {
            self.end(position, world);
        }
    }

    fn end(&mut self, position: usize, world: &mut DeferredWorld) {
        let Binding {
            request, source, ..
        } = self.0.remove(position);
        let watch = &mut world.non_send_mut::<Bindings>().into_inner().watches[&request.component];
        if !self
            .0
            .iter()
            .any(|it| it.is_fed_by(request.component, source))
            && let Some(targets) = watch.targets.get_mut(&source)
        {
            targets.swap_remove(&request.target);
            if targets.is_empty() {
                watch.targets.remove(&source);
            }
        }
    }
}

impl NodeRow for BoundProperties {
    type Class = Node;

    fn write(&mut self, node: &mut Node, _: Entity, world: &mut DeferredWorld) {
        for binding in &mut self.0 {
            binding.write(node, world);
        }
    }

    fn close(mut self, _: Entity, world: &mut DeferredWorld) {
        self.end_all(world, |_| true);
    }
}

impl Binding {
    fn is_fed_by(&self, component: ComponentId, source: Entity) -> bool {
        (self.request.component, self.source) == (component, source)
    }

    /// Writes if the source has changed. Returns whether the binding goes on.
    fn write(&mut self, node: &mut Node, world: &World) -> bool {
        let Ok(source) = world.get_entity(self.source) else {
            return true;
        };
        let changed = source
            .get_change_ticks_by_id(self.request.component)
            .map(|it| it.changed);
        if changed.is_none() || changed == self.written {
            return true;
        }
        // The system that is running may change it again within its tick.
        self.written = changed.filter(|&it| it != world.read_change_tick());
        let (request, name) = (&self.request, self.request.source_name);
        let place = || {
            format!(
                "`{}` of {}",
                request.property,
                report::describe_id(self.node)
            )
        };
        let culprit = || format!("the function that binds {} to `{name}`", place());
        let value = report::guard(culprit, || (request.value)(source)).flatten();
        // That function, or the setter of another binding, may have freed the node.
        let Some(value) = value.filter(|_| self.node.lookup_validity()) else {
            return true;
        };
        let written = self.property.set(node, &value);
        if let Err(error) = &written {
            report::error(format_args!(
                "{} cannot be bound to `{name}`: {error}",
                place()
            ));
        }
        written.is_ok()
    }
}
