//! Decides what one detector touches, from Godot's list and from our own surveys. It knows nothing
//! of the engine.
//!
//! Godot's list of overlaps is right when physics has just reported. In between, it also takes back
//! a node that re-enters the tree, wherever that is now. Such an entry is *stale* until physics has
//! run again.

use std::mem::{replace, take};

use bevy_platform::{collections::HashSet, hash::FixedHasher};
use godot::obj::InstanceId;
use indexmap::IndexMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Started(InstanceId),
    Ended(InstanceId),
}

/// How much Godot's list says about the coming physics step.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    #[default]
    Full,
    /// A sleeping body's list is not kept up, unless something wakes it.
    NewEntries,
    None,
}

/// What only the engine can answer while a step is settled.
pub(crate) trait Evidence {
    /// Whether the shapes really met, where physics says that they did.
    fn confirms_start(&mut self, other: InstanceId) -> bool;

    /// Whether they have really parted, where Godot's list says that they have.
    fn confirms_end(&mut self, other: InstanceId) -> bool;
}

/// A node that a survey has found.
pub(crate) struct Found {
    pub node: InstanceId,
    /// Then it may not really be there: see [`Evidence::confirms_start`].
    pub is_kinematic: bool,
}

#[derive(Default)]
struct Pair {
    /// As observers are told.
    is_touching: bool,
    is_listed: bool,
    is_stale: bool,
    /// Physics has just listed it, and may have taken that back.
    is_new_entry: bool,
    is_surveyed: bool,
    /// The survey needs no confirming.
    is_certain: bool,
    /// Either node has left the tree since the survey.
    has_left: bool,
    is_unsettled: bool,
}

#[derive(Default)]
pub(crate) struct Pairs {
    all: IndexMap<InstanceId, Pair, FixedHasher>,
    /// Those that the next [`settle`](Self::settle) looks at.
    unsettled: Vec<InstanceId>,
    trust: Trust,
    needs_survey: bool,
}

impl Pairs {
    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    /// Whether Godot's list alone may miss something in the coming step.
    pub fn needs_survey(&self) -> bool {
        self.needs_survey
    }

    pub fn trust(&self) -> Trust {
        self.trust
    }

    pub fn ask_for_survey(&mut self) {
        self.needs_survey = true;
    }

    pub fn list(&mut self, other: InstanceId, is_from_physics: bool) {
        self.needs_survey |= !is_from_physics;
        let pair = self.unsettle(other);
        pair.is_listed = true;
        pair.is_stale |= !is_from_physics;
        pair.is_new_entry |= !pair.is_stale;
    }

    pub fn unlist(&mut self, other: InstanceId, is_from_physics: bool, note: impl FnMut(Change)) {
        let pair = self.unsettle(other);
        pair.is_listed = false;
        pair.is_stale &= is_from_physics;
        if !is_from_physics {
            pair.part(other, note);
        }
    }

    /// The detector leaves the tree, or stops monitoring. A rigid body keeps its list if it leaves.
    pub fn part_all(&mut self, keeps_list: bool, mut note: impl FnMut(Change)) {
        self.needs_survey = true;
        self.unsettle_all();
        for (&other, pair) in &mut self.all {
            pair.is_listed &= keeps_list;
            pair.is_stale = pair.is_listed;
            pair.part(other, &mut note);
        }
    }

    /// Physics is about to run.
    pub fn begin_step(&mut self, trust: Trust) {
        if replace(&mut self.trust, trust) != trust {
            self.unsettle_all();
        }
        self.needs_survey = false;
        for other in &self.unsettled {
            let pair = &mut self.all[other];
            (pair.is_stale, pair.is_surveyed, pair.has_left) = (false, false, false);
        }
    }

    pub fn add_survey(&mut self, found: impl IntoIterator<Item = Found>) {
        for Found { node, is_kinematic } in found {
            let pair = self.unsettle(node);
            (pair.is_surveyed, pair.is_certain) = (true, !is_kinematic);
        }
    }

    pub fn is_touching(&self, other: InstanceId) -> bool {
        self.all.get(&other).is_some_and(|it| it.is_touching)
    }

    /// The nodes that are on Godot's list.
    pub fn listed(&self) -> impl Iterator<Item = InstanceId> {
        (self.all.iter()).filter_map(|(&other, pair)| pair.is_listed.then_some(other))
    }

    /// Physics has reported.
    pub fn settle(&mut self, evidence: &mut impl Evidence, mut note: impl FnMut(Change)) {
        let mut unsettled = take(&mut self.unsettled);
        unsettled.retain(|&other| {
            let pair = &mut self.all[&other];
            let is_new_entry = take(&mut pair.is_new_entry) && self.trust != Trust::None;
            let is_listed =
                pair.is_listed && !pair.is_stale && (self.trust == Trust::Full || is_new_entry);
            if (is_listed || is_new_entry || pair.is_surveyed)
                && !pair.is_touching
                && evidence.confirms_start(other)
            {
                pair.is_touching = true;
                note(Change::Started(other));
            }
            if !is_listed && !pair.is_surveyed && pair.is_touching && !pair.has_left {
                pair.is_surveyed = !evidence.confirms_end(other);
            }
            let stays = is_listed || (pair.is_surveyed && !pair.has_left);
            if !stays {
                pair.part(other, &mut note);
            }
            self.needs_survey |= pair.is_touching && !is_listed && self.trust == Trust::Full;
            pair.is_unsettled = pair.is_surveyed
                || pair.is_stale
                || pair.is_listed != pair.is_touching
                || (pair.is_touching && self.trust != Trust::Full);
            let is_unsettled = pair.is_unsettled;
            if !is_unsettled && !pair.is_listed {
                self.all.swap_remove(&other);
            }
            is_unsettled
        });
        self.unsettled = unsettled;
    }

    /// No signal tells that a node has left the tree, if only a survey has found it.
    pub fn part_from(&mut self, departed: &HashSet<InstanceId>, mut note: impl FnMut(Change)) {
        for &other in self.unsettled.iter().filter(|&it| departed.contains(it)) {
            let pair = &mut self.all[&other];
            if pair.is_surveyed {
                pair.part(other, &mut note);
            }
        }
    }

    fn unsettle(&mut self, other: InstanceId) -> &mut Pair {
        let pair = self.all.entry(other).or_default();
        if !replace(&mut pair.is_unsettled, true) {
            self.unsettled.push(other);
        }
        pair
    }

    fn unsettle_all(&mut self) {
        for (&other, pair) in &mut self.all {
            if !replace(&mut pair.is_unsettled, true) {
                self.unsettled.push(other);
            }
        }
    }
}

impl Pair {
    /// What a survey has found still counts. It is told at once if it can be, while both nodes have
    /// their entities.
    fn part(&mut self, other: InstanceId, mut note: impl FnMut(Change)) {
        self.has_left = true;
        if self.is_surveyed && self.is_certain && !replace(&mut self.is_touching, true) {
            note(Change::Started(other));
        }
        if take(&mut self.is_touching) {
            (self.is_surveyed, self.is_new_entry) = (false, false);
            note(Change::Ended(other));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Change::*, *};

    struct Agreeing;

    impl Evidence for Agreeing {
        fn confirms_start(&mut self, _: InstanceId) -> bool {
            true
        }

        fn confirms_end(&mut self, _: InstanceId) -> bool {
            true
        }
    }

    fn settle(pairs: &mut Pairs) -> Vec<Change> {
        let mut changes = Vec::new();
        pairs.settle(&mut Agreeing, |it| changes.push(it));
        changes
    }

    #[test]
    fn an_exit_and_an_entry_of_one_report_cancel_and_nothing_is_left_behind() {
        let (mut pairs, wall) = (Pairs::default(), InstanceId::from_i64(1));
        pairs.list(wall, true);
        assert_eq!(settle(&mut pairs), [Started(wall)]);
        pairs.unlist(wall, true, |it| {
            panic!("{it:?} before the report has ended")
        });
        pairs.list(wall, true);
        assert_eq!(settle(&mut pairs), []);
        pairs.unlist(wall, true, |it| {
            panic!("{it:?} before the report has ended")
        });
        assert_eq!(settle(&mut pairs), [Ended(wall)]);
        assert!(pairs.is_settled() && pairs.all.is_empty());
    }

    #[test]
    fn a_stale_entry_counts_only_once_physics_has_run() {
        let (mut pairs, wall) = (Pairs::default(), InstanceId::from_i64(1));
        pairs.list(wall, false);
        assert_eq!(settle(&mut pairs), []);
        pairs.begin_step(Trust::Full);
        assert_eq!(settle(&mut pairs), [Started(wall)]);
    }
}
