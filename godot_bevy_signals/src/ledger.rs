//! What is known of each connection that Godot still has.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use bevy_platform::collections::{HashMap, HashSet};
use godot::prelude::*;

use crate::SignalConnection;

/// What one line of the game connects to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub source: InstanceId,
    pub signal: StringName,
    /// Each closure has a type of its own.
    pub mapper: TypeId,
    pub target: Option<Entity>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    sites: HashMap<SignalConnection, Site>,
    targets: HashMap<SignalConnection, Entity>,
    /// Those that were for one event, and have sent it.
    pub spent: HashSet<SignalConnection>,
    /// The entity that a node had when it was connected, and those connections.
    by_site: HashMap<Site, (Entity, HashSet<SignalConnection>)>,
}

impl Ledger {
    /// Returns the connections that this one replaces: those that the same line has made for an
    /// earlier entity of a pooled node.
    pub fn add(
        &mut self,
        id: SignalConnection,
        site: Site,
        entity: Option<Entity>,
    ) -> HashSet<SignalConnection> {
        self.targets.extend(site.target.map(|it| (id, it)));
        self.sites.insert(id, site.clone());
        let Some(entity) = entity else {
            return HashSet::new();
        };
        let (owner, ids) = (self.by_site.entry(site)).or_insert_with(|| (entity, HashSet::new()));
        let replaced = match std::mem::replace(owner, entity) == entity {
            true => HashSet::new(),
            false => std::mem::take(ids),
        };
        ids.insert(id);
        replaced
    }

    pub fn remove(&mut self, id: SignalConnection) -> Option<Site> {
        self.spent.remove(&id);
        let site = self.sites.remove(&id)?;
        self.targets.remove(&id);
        if let Some((_, ids)) = self.by_site.get_mut(&site)
            && ids.remove(&id)
            && ids.is_empty()
        {
            self.by_site.remove(&site);
        }
        Some(site)
    }

    pub fn all(&self) -> Vec<SignalConnection> {
        self.sites.keys().copied().collect()
    }

    pub fn finished(&self, world: &World) -> Vec<SignalConnection> {
        let orphans = (self.targets.iter()).filter(|(_, it)| !world.entities().contains(**it));
        (orphans.map(|(id, _)| id).chain(&self.spent).copied()).collect()
    }
}
