//! Keeps queries from seeing an entity together with the one that replaces it.

use std::ops::Range;

use bevy_ecs::{
    entity::{EntityHashMap, EntityHashSet, EntityIndexMap},
    prelude::*,
};
use bevy_platform::collections::HashMap;

use super::{
    GodotChildOf, GodotChildren, NodeEntityIndex, ProtectedNodeEntity,
    classes::ClassIndex,
    lifecycle::Links,
    timeline::{Departure, Moment, Timeline},
    watcher::Watcher,
};

/// Disables an entity. Not Bevy's `Disabled`, which is the game's to insert and to observe.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(super) struct Hidden;

/// The entities whose nodes have entered or left the tree since the last `First`.
#[derive(Resource, Default)]
pub(super) struct Turnover {
    arrivals: Vec<Arrival>,
    departures: EntityIndexMap<(ClassIndex, Departure)>,
    /// How many of the departures have been hidden.
    hidden: usize,
    /// When Godot last emptied its deletion queue, as of this batch.
    pub emptied: Moment,
}

pub(super) struct Arrival {
    pub entity: Entity,
    pub class: ClassIndex,
    pub moment: Moment,
    /// The entity was there before its node.
    pub is_adopter: bool,
}

pub(super) fn note_arrival(world: &mut World, arrival: Arrival) {
    let mut turnover = world.resource_mut::<Turnover>();
    // Otherwise nothing has left, and whatever was queued for deletion before it would have.
    if !turnover.departures.is_empty() || arrival.moment > turnover.emptied {
        turnover.arrivals.push(arrival);
        hide_departed(world);
    }
}

pub(super) fn note_departure(world: &mut World, entity: Entity, departure: Departure) {
    if let Some(link) = world.resource::<Links>().get(entity)
        && world.get::<ProtectedNodeEntity>(entity).is_none()
    {
        let mut turnover = world.resource_mut::<Turnover>();
        turnover.departures.insert(entity, (link.class, departure));
    }
}

/// The entity has its node back, or another one.
pub(super) fn cancel_departure(world: &mut World, entity: Entity) {
    let mut turnover = world.resource_mut::<Turnover>();
    if let Some((position, ..)) = turnover.departures.swap_remove_full(&entity) {
        turnover.hidden = turnover.hidden.min(position);
        set_hidden(world, entity, false);
    }
}

/// Hides the entities whose nodes have left, if any has arrived that might replace one.
pub(super) fn hide_departed(world: &mut World) {
    while let turnover = world.resource_mut::<Turnover>().into_inner()
        && !turnover.arrivals.is_empty()
        && let Some((&entity, _)) = turnover.departures.get_index(turnover.hidden)
    {
        turnover.hidden += 1;
        set_hidden(world, entity, true);
    }
}

/// Shows every entity again, so that the observers of a despawn can query it.
pub(super) fn end_first(world: &mut World) {
    let timeline = world.resource::<Timeline>().clone();
    let Turnover {
        mut arrivals,
        departures,
        ..
    } = std::mem::take(&mut *world.resource_mut());
    // What these replace may still be in Godot's deletion queue.
    let emptied = timeline.queue().emptied;
    let may_be_hidden = !arrivals.is_empty();
    arrivals.retain(|it| it.moment > emptied);
    arrivals.shrink_to_fit();
    // An observer may have had a node added after the batch.
    let has_late_changes = (world.get_non_send()).is_some_and(|Watcher(it)| !it.journal.is_empty());
    timeline.settle(!arrivals.is_empty() || has_late_changes);
    world.resource_mut::<Turnover>().arrivals = arrivals;
    for &entity in departures.keys().filter(|_| may_be_hidden) {
        set_hidden(world, entity, false);
    }
}

fn set_hidden(world: &mut World, entity: Entity, is_hidden: bool) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        match (entity.contains::<Hidden>(), is_hidden) {
            (false, true) => _ = entity.insert(Hidden),
            (true, false) => _ = entity.remove::<Hidden>(),
            _ => {}
        }
    }
}

/// Lets each event's observers see the entities of the moment at which it was sent.
///
/// An event that was sent before a node left sees that node's entity, and none that arrived
/// afterwards. One that was sent later sees only the new ones. A node that is queued for deletion
/// counts as having left once another of its class has entered.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_core::{EventView, Moment};
/// # #[derive(EntityEvent)]
/// # struct Stomped(Entity);
/// fn deliver(world: &mut World, stomps: Vec<(Moment, Entity)>) {
///     EventView::scope(world, |view, world| {
///         for (moment, victim) in stomps {
///             view.show(world, moment, [victim]);
///             world.trigger(Stomped(victim));
///         }
///     });
/// }
/// ```
#[derive(Default)]
pub struct EventView {
    /// When each entity is visible, unless it always is.
    spans: EntityHashMap<Range<Moment>>,
    /// Both ends of each span, in order.
    edges: Vec<(Moment, Entity)>,
    /// How many edges lie before the moment that is shown.
    passed: Option<usize>,
    subjects: EntityHashSet,
}

impl EventView {
    /// Whether a run condition has held the mirror back in this frame, so that a node in the tree
    /// may have no entity yet.
    pub fn is_behind(world: &World) -> bool {
        (world.get_non_send()).is_some_and(|Watcher(it)| !it.has_applied.get())
    }

    /// Runs `deliver`, and then returns to the present.
    pub fn scope(world: &mut World, deliver: impl FnOnce(&mut Self, &mut World)) {
        let spans = spans(world);
        let ends = spans
            .iter()
            .flat_map(|(&it, span)| [(span.start, it), (span.end, it)]);
        let mut edges: Vec<_> = ends.collect();
        edges.sort_unstable();
        let mut view = Self {
            spans,
            edges,
            ..Self::default()
        };
        deliver(&mut view, world);
        for &entity in view.spans.keys() {
            let turnover = world.resource::<Turnover>();
            let has_left = turnover.departures.contains_key(&entity);
            set_hidden(world, entity, has_left && !turnover.arrivals.is_empty());
        }
    }

    /// Shows the entities of `moment`, and the `subjects` that the event is about in any case.
    /// This applies the world's pending commands.
    #[inline]
    pub fn show(
        &mut self,
        world: &mut World,
        moment: Moment,
        subjects: impl IntoIterator<Item = Entity>,
    ) {
        if !self.edges.is_empty() {
            self.change(world, moment, &mut subjects.into_iter());
        }
    }

    fn change(
        &mut self,
        world: &mut World,
        moment: Moment,
        subjects: &mut dyn Iterator<Item = Entity>,
    ) {
        let passed = self.edges.partition_point(|(edge, _)| *edge <= moment);
        let crossed = match self.passed.replace(passed) {
            Some(before) => &self.edges[before.min(passed)..before.max(passed)],
            None => &self.edges[..],
        };
        let subjects = subjects.filter(|it| self.spans.contains_key(it));
        let earlier = std::mem::replace(&mut self.subjects, subjects.collect());
        let crossed = crossed.iter().map(|(_, entity)| entity);
        for entity in crossed.chain(&earlier).chain(&self.subjects) {
            let is_visible = self.spans[entity].contains(&moment) || self.subjects.contains(entity);
            set_hidden(world, *entity, !is_visible);
        }
    }
}

fn spans(world: &World) -> EntityHashMap<Range<Moment>> {
    let turnover = world.resource::<Turnover>();
    let mut first_entries = HashMap::new();
    for arrival in turnover.arrivals.iter().rev() {
        first_entries.insert(arrival.class, arrival.moment);
    }
    let departures = departures(world, &first_entries);

    let mut spans = EntityHashMap::<Range<Moment>>::default();
    let (mut real_ends, mut last_queued) = (Vec::new(), HashMap::new());
    for &(entity, class, departure, queued) in &departures {
        let replaced = first_entries.get(&class).map(|&entry| queued.max(entry));
        let parent = world.get(entity).map(GodotChildOf::parent);
        let with_parent = parent.and_then(|it| Some(spans.get(&it)?.end));
        let earlier = [replaced, with_parent].into_iter().flatten();
        let end = earlier.fold(departure.moment, Moment::min);
        spans.insert(entity, Moment::default()..end);
        real_ends.push(departure.moment);
        let last = last_queued.entry(class).or_insert(Moment::default());
        if departure.was_queued {
            *last = departure.moment.max(*last);
        }
    }
    real_ends.sort_unstable();

    // An arrival shows from the last departure before it, so that `_enter_tree` sees its own node.
    let mut replacement = Moment::default();
    for arrival in &turnover.arrivals {
        let of_class = last_queued.get(&arrival.class);
        if of_class.is_some_and(|&it| it > arrival.moment) {
            replacement = arrival.moment;
        }
        let before = &real_ends[..real_ends.partition_point(|&it| it < arrival.moment)];
        let start = before.last().map_or(replacement, |&it| it.max(replacement));
        let start = start.min(arrival.moment);
        if start > Moment::default() && (!arrival.is_adopter || of_class.is_some()) {
            let always = Moment::default()..Moment::NEVER;
            spans.entry(arrival.entity).or_insert(always).start = start;
        }
    }
    spans
}

/// The entities whose nodes have left or are about to, parents first. Each comes with the moment by
/// which it was queued.
fn departures(
    world: &World,
    first_entries: &HashMap<ClassIndex, Moment>,
) -> Vec<(Entity, ClassIndex, Departure, Moment)> {
    let (timeline, links) = (world.resource::<Timeline>(), world.resource::<Links>());
    let mut queue = timeline.queue();
    let left = world.resource::<Turnover>().departures.iter();
    let left = left.map(|(&entity, &(class, it))| (entity, class, it, queue.queued_by(it)));
    let mut departures: Vec<_> = left.collect();
    departures.sort_by_key(|(_, _, departure, _)| std::cmp::Reverse(departure.moment));

    timeline.tick();
    timeline.search(&mut queue);
    let (index, mut seen) = (world.resource::<NodeEntityIndex>(), EntityHashSet::new());
    let pending = Departure {
        moment: Moment::NEVER,
        was_queued: true,
    };
    for &(id, queued) in queue.found.iter().filter(|_| !first_entries.is_empty()) {
        let mut unvisited = Vec::from_iter(index.get(id));
        while let Some(entity) = unvisited.pop() {
            if let Some(link) = links.active(entity).filter(|_| seen.insert(entity)) {
                unvisited.extend(world.get::<GodotChildren>(entity).into_iter().flatten());
                if world.get::<ProtectedNodeEntity>(entity).is_none() {
                    departures.push((entity, link.class, pending, queued));
                }
            }
        }
    }
    departures
}
