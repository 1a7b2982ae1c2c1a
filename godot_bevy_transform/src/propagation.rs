//! Works out `GlobalTransform` from the local transforms, for what has changed.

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
    anchors::Parent,
    matrices::Base,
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
    let anchors = &world.non_send::<SyncState>().anchors;
    let parent = anchors.parent_of(entity, world.get(entity));
    if let Some(base) = anchors.base_of(entity, parent, |it| world.get(it).copied()) {
        let global =
            (world.non_send_mut::<SyncState>().anchors).global_of(entity, &transform, &base);
        if let Some(mut stored) = world.get_mut::<GlobalTransform>(entity) {
            stored.set_if_neq(global);
        }
    }
}

/// The system that brings every `GlobalTransform` up to date with Bevy's `Transform`s. It does not
/// write to the nodes; [`write_transforms`](crate::write_transforms) does both.
pub fn propagate_transforms(world: &mut World) {
    if world.contains_non_send::<SyncState>() {
        run_shared::<Propagation, _>(world, |mut it| it.run());
    }
}

type All<'w, 's, D, F = ()> = Query<'w, 's, D, (F, IncludeDisabled)>;
type IsLeaf = (Without<Children>, Without<GodotChildren>);
type IsBranch = Or<(With<Children>, With<GodotChildren>)>;
type Leaf = (
    Entity,
    &'static Transform,
    &'static mut GlobalTransform,
    Option<&'static ChildOf>,
);
type Placed = (
    &'static Transform,
    &'static mut GlobalTransform,
    Option<&'static ChildOf>,
    Has<Children>,
    Has<GodotChildren>,
);

#[derive(SystemParam)]
struct Propagation<'w, 's> {
    state: NonSendMut<'w, SyncState>,
    ticks: SystemChangeTick,
    buffers: Local<'s, Buffers>,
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
                All<'static, 'static, Leaf, (Changed<Transform>, IsLeaf)>,
                All<'static, 'static, &'static GlobalTransform, IsBranch>,
            ),
            All<'static, 'static, Placed>,
        ),
    >,
}

impl Propagation<'_, '_> {
    fn run(&mut self) {
        let roots = &mut self.buffers.roots;
        roots.append(&mut self.state.anchors.dirty);
        roots.extend(self.orphaned.read());
        if any_changed(&self.child_ofs, &self.ticks) {
            roots.extend(&self.adopted);
        }
        let has_moves = any_changed(&self.transforms, &self.ticks);
        if has_moves {
            self.moved_branches.iter().for_each(|it| roots.push(it));
            self.update_leaves();
        }
        if has_moves || !self.buffers.roots.is_empty() {
            self.buffers.roots.extend(&self.state.anchors.unlisted);
            self.update_subtrees();
        }
    }

    /// Most of what moves has no children, and is done in the order of its table. A leaf whose
    /// parent has moved too is done again afterwards.
    fn update_leaves(&mut self) {
        let (anchors, (mut leaves, branches)) = (&mut self.state.anchors, self.globals.p0());
        let mut last = (Parent::None, Base::ORIGIN);
        (leaves.iter_mut()).for_each(|(entity, transform, mut stored, child_of)| {
            let parent = anchors.parent_of(entity, child_of);
            if parent != last.0 {
                match anchors.base_of(entity, parent, |it| branches.get(it).ok().copied()) {
                    Some(base) => last = (parent, base),
                    // A parent that lists no child yet passes for a leaf.
                    None => return self.buffers.roots.push(entity),
                }
            }
            stored.set_if_neq(anchors.global_of(entity, transform, &last.1));
        });
    }

    /// Parents first. A descent ends where nothing changes, so no subtree is done twice.
    fn update_subtrees(&mut self) {
        let (anchors, mut placed) = (&mut self.state.anchors, self.globals.p1());
        let Buffers {
            roots,
            ordered,
            unvisited,
        } = &mut *self.buffers;
        let mut depths = Depths::default();
        let parent_of = |it| anchors.parent_of(it, self.child_ofs.get(it).ok().as_deref());
        ordered.extend(roots.drain(..).filter_map(|root| {
            let parent = parent_of(root);
            Some((depths.under(parent, parent_of)?, root, parent))
        }));
        if !ordered.is_sorted_by_key(|it| it.0) {
            ordered.sort_by_key(|it| it.0);
        }

        let mut last = (Parent::None, Some(Base::ORIGIN));
        for (_, root, parent) in ordered.drain(..) {
            if parent != last.0 {
                let base = anchors.base_of(root, parent, |it| placed.get(it).ok().map(|it| *it.1));
                last = (parent, base);
            }
            let Ok((transform, mut stored, ..)) = placed.get_mut(root) else {
                continue;
            };
            if let Some(base) = &last.1 {
                set(&mut stored, anchors.global_of(root, transform, base));
            }
            let mut next = Some((root, Base::new(&stored)));
            while let Some((parent, base)) = next.take().or_else(|| unvisited.pop()) {
                let Ok((own, mirrored)) = self.children.get(parent) else {
                    continue;
                };
                let mut update = |child| {
                    let Ok((transform, mut stored, child_of, has_own, has_mirrored)) =
                        placed.get_mut(child)
                    else {
                        return;
                    };
                    if anchors.parent_of(child, child_of) == Parent::Entity(parent)
                        && let global = anchors.global_of(child, transform, &base)
                        && set(&mut stored, global)
                        && (has_own || has_mirrored)
                    {
                        unvisited.push((child, Base::new(&global)));
                    }
                };
                own.into_iter().flatten().copied().for_each(&mut update);
                mirrored.into_iter().flatten().for_each(update);
            }
        }
    }
}

/// Kept between runs, because they can be large.
#[derive(Default)]
struct Buffers {
    /// Entities to update with their descendants.
    roots: Vec<Entity>,
    ordered: Vec<(u32, Entity, Parent)>,
    unvisited: Vec<(Entity, Base)>,
}

/// Returns whether that is a change. A NaN that stays is none, and ends a descent too.
#[inline]
fn set(stored: &mut Mut<GlobalTransform>, global: GlobalTransform) -> bool {
    let is_lost = |it: &GlobalTransform| it.affine().is_nan();
    let has_changed = **stored != global && !(is_lost(&global) && is_lost(stored));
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
    /// The depth of a child of `next`.
    fn under(&mut self, mut next: Parent, parent_of: impl Fn(Entity) -> Parent) -> Option<u32> {
        let mut depth = Some(0);
        while let Parent::Entity(parent) = next {
            if let Some(known) = self.known.get(&parent) {
                depth = known.map(|it| it + 1);
                break;
            }
            self.known.insert(parent, None);
            self.path.push(parent);
            next = parent_of(parent);
        }
        while let Some(parent) = self.path.pop() {
            self.known.insert(parent, depth);
            depth = depth.map(|it| it + 1);
        }
        depth
    }
}
