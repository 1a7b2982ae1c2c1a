//! Works out `GlobalTransform` from the local transforms, for what has changed.

use std::mem::take;

use bevy_ecs::{
    entity::EntityHashMap,
    lifecycle::HookContext,
    prelude::*,
    system::{SystemChangeTick, SystemParam},
    world::DeferredWorld,
};
use bevy_transform::prelude::*;
use godot_bevy_core::{GodotChildren, IncludeDisabled};

use crate::{
    anchors::{Anchors, Base, Parent},
    state::{SyncState, any_changed, run_shared},
};

/// Makes a `GlobalTransform` right as it is added.
pub(crate) fn install(world: &mut World) {
    let id = world.register_component::<GlobalTransform>();
    let is_in_use = world.archetypes().iter().any(|it| it.contains(id));
    // A hook runs before every observer, but Bevy takes only one, and only for an unused component.
    let hook = |mut world: DeferredWorld, it: HookContext| update_one(&mut world, it.entity);
    if is_in_use
        || (world
            .register_component_hooks::<GlobalTransform>()
            .try_on_add(hook))
        .is_none()
    {
        world.add_observer(
            |added: On<Add, GlobalTransform>, mut world: DeferredWorld| {
                update_one(&mut world, added.entity);
            },
        );
    }
}

/// Updates one entity from its parent. Its descendants follow in the next propagation, if its
/// `Transform` has changed or it is dirty.
pub(crate) fn update_one(world: &mut DeferredWorld, entity: Entity) {
    let Some(transform) = world.get::<Transform>(entity).copied() else {
        return;
    };
    let child_of = world.get::<ChildOf>(entity).cloned();
    let anchors = &world.non_send::<SyncState>().anchors;
    let base = match anchors.parent_of(entity, child_of.as_ref()) {
        Parent::Entity(parent) => world.get(parent).map(Base::new),
        _ => None,
    };
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    if let Some(global) = anchors.global_of(entity, &transform, child_of.as_ref(), |_| base)
        && let Some(mut stored) = world.get_mut::<GlobalTransform>(entity)
    {
        stored.set_if_neq(global);
    }
}

/// The system that brings every `GlobalTransform` up to date with Bevy's `Transform`s. It does not
/// write to the nodes; [`write_transforms`](crate::write_transforms) does both.
pub fn propagate_transforms(world: &mut World) {
    if world.contains_non_send::<SyncState>() {
        run_shared::<Propagation>(world, |mut it| it.run());
    }
}

type All<'w, 's, D, F = ()> = Query<'w, 's, D, (F, IncludeDisabled)>;
type IsLeaf = (Without<Children>, Without<GodotChildren>);
type IsBranch = Or<(With<Children>, With<GodotChildren>)>;
type Placed = (
    &'static Transform,
    &'static mut GlobalTransform,
    Option<&'static ChildOf>,
);

#[derive(SystemParam)]
struct Propagation<'w, 's> {
    state: NonSendMut<'w, SyncState>,
    ticks: SystemChangeTick,
    transforms: All<'w, 's, Ref<'static, Transform>>,
    moved_branches: All<'w, 's, Entity, (Changed<Transform>, IsBranch)>,
    child_ofs: All<'w, 's, Ref<'static, ChildOf>, With<Transform>>,
    adopted: All<'w, 's, Entity, (Changed<ChildOf>, With<Transform>)>,
    orphaned: RemovedComponents<'w, 's, ChildOf>,
    children: All<'w, 's, AnyOf<(&'static Children, &'static GodotChildren)>>,
    globals: ParamSet<
        'w,
        's,
        (
            (
                All<'static, 'static, (Entity, Placed), (Changed<Transform>, IsLeaf)>,
                All<'static, 'static, &'static GlobalTransform, IsBranch>,
            ),
            All<'static, 'static, Placed>,
        ),
    >,
}

impl Propagation<'_, '_> {
    fn run(&mut self) {
        let mut roots = take(&mut self.state.anchors.dirty);
        roots.extend(self.orphaned.read());
        if any_changed(&self.child_ofs, &self.ticks) {
            roots.extend(&self.adopted);
        }
        if any_changed(&self.transforms, &self.ticks) {
            self.update_leaves(&mut roots);
            roots.extend(&self.moved_branches);
        } else if roots.is_empty() {
            return;
        }
        if !roots.is_empty() {
            roots.extend(&self.state.anchors.unlisted);
            self.update_subtrees(roots);
        }
    }

    /// Most of what moves has no children, and is done in the order of its table. A leaf whose
    /// parent has moved too is done again afterwards.
    fn update_leaves(&mut self, put_off: &mut Vec<Entity>) {
        let (anchors, (mut leaves, branches)) = (&mut self.state.anchors, self.globals.p0());
        let mut last_parent = (Entity::PLACEHOLDER, None);
        (leaves.iter_mut()).for_each(|(entity, (transform, mut stored, child_of))| {
            let global = anchors.global_of(entity, transform, child_of, |parent| {
                if last_parent.0 != parent {
                    last_parent = (parent, branches.get(parent).ok().map(Base::new));
                }
                last_parent.1
            });
            match global {
                Some(global) => _ = stored.set_if_neq(global),
                None => put_off.push(entity),
            }
        });
        // Their parents may pass for leaves.
        put_off.extend(anchors.unlisted.first());
    }

    /// Parents first. A descent ends where nothing changes, so no subtree is done twice.
    fn update_subtrees(&mut self, roots: Vec<Entity>) {
        let (anchors, mut placed) = (&mut self.state.anchors, self.globals.p1());
        let mut depths = Depths::default();
        let mut roots: Vec<_> = (roots.into_iter())
            .filter_map(|it| Some((depths.of(it, anchors, &self.child_ofs)?, it)))
            .collect();
        roots.sort_by_key(|&(depth, _)| depth);

        let (mut unvisited, mut last_parent) = (Vec::new(), (Entity::PLACEHOLDER, None));
        for (_, root) in roots {
            let parent = anchors.parent_of(root, self.child_ofs.get(root).ok().as_deref());
            if let Parent::Entity(parent) = parent
                && last_parent.0 != parent
            {
                last_parent = (parent, placed.get(parent).ok().map(|it| Base::new(it.1)));
            }
            unvisited.push((root, parent, last_parent.1));
            while let Some((entity, parent, base)) = unvisited.pop() {
                let Ok((transform, mut stored, child_of)) = placed.get_mut(entity) else {
                    continue;
                };
                if anchors.parent_of(entity, child_of) != parent {
                    continue;
                }
                let global = anchors.global_of(entity, transform, child_of, |_| base);
                let has_changed = global.is_some_and(|it| set(&mut stored, it));
                if (has_changed || entity == root)
                    && let Ok((own, mirrored)) = self.children.get(entity)
                {
                    let (parent, base) = (Parent::Entity(entity), Some(Base::new(&stored)));
                    let children = own.into_iter().flatten().copied();
                    let children = children.chain(mirrored.into_iter().flatten());
                    unvisited.extend(children.map(|it| (it, parent, base)));
                }
            }
        }
    }
}

/// Compares bits, so that a NaN that stays ends a descent too.
fn set(stored: &mut Mut<GlobalTransform>, global: GlobalTransform) -> bool {
    let bits = |it: &GlobalTransform| it.affine().to_cols_array().map(f32::to_bits);
    let has_changed = bits(stored) != bits(&global);
    if has_changed {
        **stored = global;
    }
    has_changed
}

/// How many ancestors each parent has. `None` in or under a circle of `ChildOf`s.
#[derive(Default)]
struct Depths {
    known: EntityHashMap<Option<u32>>,
    path: Vec<Entity>,
}

impl Depths {
    fn of(
        &mut self,
        mut entity: Entity,
        anchors: &Anchors,
        child_ofs: &All<Ref<ChildOf>, With<Transform>>,
    ) -> Option<u32> {
        let mut depth = Some(0);
        while let Parent::Entity(parent) =
            anchors.parent_of(entity, child_ofs.get(entity).ok().as_deref())
        {
            if let Some(known) = self.known.get(&parent) {
                depth = known.map(|it| it + 1);
                break;
            }
            self.known.insert(parent, None);
            self.path.push(parent);
            entity = parent;
        }
        for parent in self.path.drain(..).rev() {
            self.known.insert(parent, depth);
            depth = depth.map(|it| it + 1);
        }
        depth
    }
}
