//! What an event's observer must and must not see.

use bevy::prelude::Entity;

use super::tree::Model;

/// An event, with what the model knew when it was sent.
pub struct Sent {
    time: u64,
    pub target: Option<Entity>,
    /// The nodes that were in the mirrored tree and not queued, with the entities that they had.
    present: Vec<(usize, Option<Entity>)>,
}

/// What `First` is about to do.
pub struct Turnover {
    /// The entity of each node.
    entities: Vec<Option<Entity>>,
    /// The unprotected entities whose nodes have left the tree, and when.
    departures: Vec<(Entity, u64)>,
    /// When each node first entered the tree since the last batch.
    entries: Vec<Option<u64>>,
}

impl Sent {
    pub fn new(model: &mut Model, target: Option<Entity>) -> Self {
        let present = (0..model.len()).filter(|&it| model.is_settled(it));
        Self {
            present: present.map(|it| (it, model.entity(it))).collect(),
            time: model.tick(),
            target,
        }
    }
}

impl Turnover {
    pub fn new(model: &Model) -> Self {
        let nodes = || 0..model.len();
        Self {
            entities: nodes().map(|it| model.entity(it)).collect(),
            departures: nodes().filter_map(|it| model.departure(it)).collect(),
            entries: nodes().map(|it| model.first_entry(it)).collect(),
        }
    }

    /// `model` has played `First`.
    pub fn check(&self, model: &Model, sent: &Sent, seen: &[Entity]) -> Result<(), String> {
        let expect = |entity: Entity, is_seen: bool, why: &str| {
            let is_right = seen.contains(&entity) == is_seen || Some(entity) == sent.target;
            is_right
                .then_some(())
                .ok_or_else(|| format!("{entity} {why}, but the event saw {seen:?}"))
        };
        if let Some(target) = sent.target.filter(|it| self.entities.contains(&Some(*it)))
            && !seen.contains(&target)
        {
            return Err(format!("the event did not find its target {target}"));
        }
        for &(node, entity) in sent.present.iter().filter(|it| it.1 == self.entities[it.0]) {
            // It counts as a part of the queued node that it has been moved into.
            if model.has_joined_queued_node(node, sent.time) {
                continue;
            }
            let has_entered = self.entries[node].is_some_and(|it| it < sent.time);
            if let Some(entity) = entity.or(model.entity(node).filter(|_| has_entered)) {
                expect(entity, true, "was in the tree")?;
            }
        }
        for &(entity, left) in &self.departures {
            if left < sent.time {
                expect(entity, false, "had left")?;
                continue;
            }
            for node in (0..self.entries.len()).filter(|&it| self.entities[it].is_none()) {
                if let Some(new) = model
                    .entity(node)
                    .filter(|_| self.entries[node] > Some(left))
                {
                    expect(new, false, "came after a departure that followed the event")?;
                }
            }
        }
        Ok(())
    }
}
