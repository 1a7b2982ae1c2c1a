//! What has been settled, and waits for `CollisionSet`.

use std::cell::{Cell, RefCell};

use bevy_ecs::{entity::EntityHashSet, prelude::*};
use bevy_platform::collections::HashMap;
use godot_bevy_core::report;

use crate::{Touched, pairs::Change};

/// How many reports wait for a gated `CollisionSet` before the collisions that are over are dropped.
const LIMIT: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Report {
    Started(Touched),
    Ended(Touched),
    /// The entity has lost its node.
    AllEnded,
    /// The entity has lost `DetectCollisions`, so its earlier reports no longer count.
    Cancelled,
}

impl From<Change> for Report {
    fn from(change: Change) -> Self {
        match change {
            Change::Started(node) => Self::Started(Touched::Node(node)),
            Change::Ended(node) => Self::Ended(Touched::Node(node)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Reports {
    waiting: RefCell<Vec<(Entity, Report)>>,
    /// How many the last shortening has left.
    kept: Cell<usize>,
}

impl Reports {
    pub fn push(&self, entity: Entity, report: Report) {
        self.waiting.borrow_mut().push((entity, report));
    }

    pub fn take(&self) -> Vec<(Entity, Report)> {
        self.kept.set(0);
        without_cancelled(self.waiting.take())
    }

    /// Keeps the reports from piling up. What touches now is never lost.
    pub fn limit(&self) {
        if self.waiting.borrow().len() > LIMIT.max(2 * self.kept.get()) {
            let kept = without_past(self.take());
            self.kept.set(kept.len());
            self.waiting.replace(kept);
            report::warn(format_args!(
                "over {LIMIT} collision events are waiting, so those of collisions that have ended \
                 are dropped; remove `DetectCollisions` instead of holding `CollisionSet` back"
            ));
        }
    }
}

fn without_cancelled(mut reports: Vec<(Entity, Report)>) -> Vec<(Entity, Report)> {
    let mut cancelled = EntityHashSet::new();
    reports.reverse();
    reports.retain(|&(entity, report)| {
        if report == Report::Cancelled {
            cancelled.insert(entity);
        }
        !cancelled.contains(&entity)
    });
    reports.reverse();
    reports
}

/// Drops each start together with its end.
fn without_past(reports: Vec<(Entity, Report)>) -> Vec<(Entity, Report)> {
    let (mut kept, mut starts) = (Vec::new(), HashMap::new());
    for (entity, report) in reports {
        match report {
            Report::Started(other) => {
                starts.insert((entity, other), kept.len());
            }
            Report::Ended(other) if let Some(start) = starts.remove(&(entity, other)) => {
                kept[start] = None;
                continue;
            }
            _ => {}
        }
        kept.push(Some((entity, report)));
    }
    kept.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use godot::obj::InstanceId;

    use super::{Change::*, *};

    #[test]
    fn past_the_limit_only_the_collisions_that_are_over_are_dropped() {
        let (reports, zone) = (Reports::default(), Entity::PLACEHOLDER);
        let [old, passing, staying] = [1, 2, 3].map(InstanceId::from_i64);
        let mut changes = vec![Ended(old), Started(staying)];
        changes.extend([Started(passing), Ended(passing)].repeat(LIMIT / 2));
        changes.push(Started(passing));
        (changes.into_iter()).for_each(|it| reports.push(zone, it.into()));
        reports.limit();
        let kept = [Ended(old), Started(staying), Started(passing)];
        assert_eq!(reports.take(), kept.map(|it| (zone, it.into())));
    }
}
