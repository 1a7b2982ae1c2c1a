//! Chooses the node under which a scene is spawned.

use bevy_ecs::{entity::EntityHashSet, prelude::*};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotHost, GodotNodeHandle, ProtectedNodeEntity};
use godot_bevy_transform::ParentNode;

use crate::{SceneError, request::Request};

pub(crate) enum Choice {
    Under(Parent),
    /// Ask again in the next frame, with this request.
    Later(Request),
    /// The level that the entity was spawned in has gone.
    GoneWithLevel,
}

/// Where a scene goes.
pub struct Parent {
    /// The node that it goes under.
    pub node: Gd<Node>,
    /// The combined `Transform` of the `ChildOf` ancestors that have no node, unless it is none.
    pub offset: Option<Transform>,
    /// Whether it is the parent whatever `ChildOf` says.
    pub is_fixed: bool,
}

/// Serves the requests of one frame.
#[derive(Default)]
pub(crate) struct Parents {
    /// Most scenes of a frame share their parent.
    last: Option<Gd<Node>>,
    pub failed: EntityHashSet,
}

impl Parents {
    pub fn choose(
        &mut self,
        world: &World,
        entity: Entity,
        request: Request,
    ) -> Result<Choice, SceneError> {
        let (mut handle, mut offset) = (request.parent, Transform::IDENTITY);
        let child_of = world.get(entity).map(ChildOf::parent);
        let heeds_child_of = request.parent.is_none() && child_of != request.cloned_child_of;
        for ancestor in ancestors(world, entity).take_while(|_| heeds_child_of) {
            if self.failed.contains(&ancestor) {
                return Err(SceneError::ParentFailed);
            }
            handle = world.get(ancestor).copied();
            if handle.is_some() {
                break;
            }
            if world.get::<AwaitsNode>(ancestor).is_some() {
                return Ok(Choice::Later(request));
            }
            offset = world
                .get(ancestor)
                .map_or(offset, |it: &Transform| *it * offset);
            if let Some(parent) = ParentNode::of(world, ancestor)
                && !(parent.is_fallback && world.get::<ChildOf>(ancestor).is_some())
            {
                handle = Some(GodotNodeHandle::from_instance_id(parent.id));
                break;
            }
        }
        let offset = Some(offset).filter(|it| *it != Transform::IDENTITY);
        let is_fixed = request.parent.is_some() || (child_of.is_some() && !heeds_child_of);
        let under = |node| {
            Choice::Under(Parent {
                node,
                offset,
                is_fixed,
            })
        };
        if let Some(handle) = handle {
            return (self.node(handle.instance_id()).map(under)).ok_or(SceneError::ParentFreed);
        }

        if let Some(level) = request.level {
            if let Some(level) = self.node(level).filter(|it| it.is_inside_tree()) {
                return Ok(under(level));
            }
            if world.get::<ProtectedNodeEntity>(entity).is_none()
                && world.get::<GodotNodeHandle>(entity).is_none()
            {
                return Ok(Choice::GoneWithLevel);
            }
        }
        let tree = world.non_send::<GodotHost>().tree();
        let level = (tree.get_current_scene()).filter(|it| !it.is_queued_for_deletion());
        // While the scene is being changed there is none, until the end of the frame.
        if level.is_none() && !request.has_waited {
            return Ok(Choice::Later(Request {
                level: None,
                has_waited: true,
                ..request
            }));
        }
        let parent = level.or_else(|| tree.get_root().map(Gd::upcast));
        parent.map(under).ok_or(SceneError::ParentFreed)
    }

    fn node(&mut self, id: InstanceId) -> Option<Gd<Node>> {
        let is_it = |it: &Gd<Node>| it.instance_id_unchecked() == id && it.is_instance_valid();
        if !self.last.as_ref().is_some_and(is_it) {
            self.last = Gd::try_from_instance_id(id).ok();
        }
        self.last.clone()
    }
}

/// By `ChildOf`. It ends even if those form a circle.
pub(crate) fn ancestors(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    let parent_of = |it: &Entity| world.get(*it).map(ChildOf::parent);
    std::iter::successors(parent_of(&entity), parent_of).take(world.entities().len() as usize)
}
