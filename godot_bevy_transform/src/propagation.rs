//! Works out `GlobalTransform` from the local transforms, for what has changed.

mod loose;

use bevy_ecs::{
    entity::EntityHashMap,
    lifecycle::HookContext,
    prelude::*,
    system::{SystemChangeTick, SystemParam},
    world::DeferredWorld,
};
use bevy_math::Vec3A;
use bevy_transform::prelude::*;
use godot_bevy_core::{
    EntityMap, GodotChildren, GodotNodeHandle, IncludeDisabled, NodeEntityIndex, TickSpan,
};

use crate::{
    anchors::Parent,
    matrices::Base,
    state::{SyncState, run_shared},
};

/// Makes a `GlobalTransform` right as it is added.
pub(crate) fn install(world: &mut World) {
    let id = world.register_component::<GlobalTransform>();
    let is_in_use = world.archetypes().iter().any(|it| it.contains(id));
    // A hook runs before every observer, but Bevy takes only one, and only for an unused component.
    let hook =
        |mut world: DeferredWorld, it: HookContext| update_global_transform(&mut world, it.entity);
    if is_in_use
        || (world
            .register_component_hooks::<GlobalTransform>()
            .try_on_add(hook))
        .is_none()
    {
        world.add_observer(
            |added: On<Add, GlobalTransform>, mut world: DeferredWorld| {
                update_global_transform(&mut world, added.entity);
            },
        );
    }
}

/// Brings the `GlobalTransform` of one entity and of its `Children` up to date, from a hook.
pub fn update_global_transform(world: &mut DeferredWorld, added: Entity) {
    let (mut next, mut unvisited) = (Some(added), Vec::new());
    while let Some(entity) = next.take().or_else(|| unvisited.pop()) {
        update_one(world, entity);
        let children = world.get::<Children>(entity).into_iter().flatten();
        // A circle of `ChildOf`s would lead back to it.
        unvisited.extend(children.filter(|&&it| it != added));
    }
}

/// Updates one entity from its parent. Its descendants follow in the next propagation, if its
/// `Transform` has changed or it is dirty.
pub(crate) fn update_one(world: &mut DeferredWorld, entity: Entity) {
    let own = world.get_entity(entity).ok();
    let Some((own, &transform)) = own.and_then(|it| Some((it, it.get::<Transform>()?))) else {
        return;
    };
    let Some(SyncState { anchors, .. }) = world.get_non_send() else {
        return;
    };
    let parent = anchors.parent_of(entity, own.get());
    if let Some(base) = anchors.base_of(entity, parent, |it| world.get(it).copied()) {
        let global = anchors
            .plain_global_of(entity, &transform, &base)
            .unwrap_or_else(|| {
                (world.non_send_mut::<SyncState>().anchors).global_of(entity, &transform, &base)
            });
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

/// If one entity in so many is a moved parent, going through all is quicker than following lists.
const CROWD_SHARE: usize = 16;

type All<'w, 's, D, F = ()> = Query<'w, 's, D, (F, IncludeDisabled)>;
type IsLeaf = (Without<Children>, Without<GodotChildren>);
type IsBranch = Or<(With<Children>, With<GodotChildren>)>;
type IsTied = Or<(With<GodotNodeHandle>, With<ChildOf>)>;
type Leaf = (
    Entity,
    Ref<'static, Transform>,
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
    index: Res<'w, NodeEntityIndex>,
    ticks: SystemChangeTick,
    buffers: Local<'s, Buffers>,
    transforms: All<'w, 's, Ref<'static, Transform>>,
    moved_branches: All<'w, 's, Entity, (Changed<Transform>, IsBranch)>,
    branches: All<'w, 's, (Entity, Option<&'static ChildOf>), (With<Transform>, IsBranch)>,
    child_ofs: All<'w, 's, Ref<'static, ChildOf>, With<Transform>>,
    adopted: All<'w, 's, Entity, (Changed<ChildOf>, With<Transform>)>,
    nodeless_relatives: All<
        'w,
        's,
        Entity,
        (
            Without<GodotNodeHandle>,
            With<Transform>,
            Or<(IsBranch, With<ChildOf>)>,
        ),
    >,
    orphaned: RemovedComponents<'w, 's, ChildOf>,
    children: All<'w, 's, AnyOf<(&'static Children, &'static GodotChildren)>>,
    globals: ParamSet<
        'w,
        's,
        (
            (
                All<'static, 'static, Leaf, (IsLeaf, IsTied)>,
                All<'static, 'static, &'static GlobalTransform, IsBranch>,
            ),
            All<'static, 'static, Placed>,
            loose::Loose<'static, 'static>,
        ),
    >,
}

impl Propagation<'_, '_> {
    fn run(&mut self) {
        let roots = &mut self.buffers.roots;
        roots.append(&mut self.state.anchors.dirty);
        roots.extend(self.orphaned.read());
        if TickSpan::of(&self.ticks).has_change(&self.child_ofs) {
            roots.extend(&self.adopted);
        }
        let has_moves = TickSpan::of(&self.ticks).has_change(&self.transforms);
        if has_moves {
            self.moved_branches.iter().for_each(|it| roots.push(it));
            if roots.len() * CROWD_SHARE >= self.transforms.iter().len() {
                self.update_crowd();
            }
            self.update_leaves();
        }
        if has_moves || !self.buffers.roots.is_empty() {
            self.buffers.roots.extend(&self.state.anchors.unlisted);
            self.update_subtrees();
        }
        self.update_nodeless(has_moves);
    }

    /// Last, because no node depends on these.
    fn update_nodeless(&mut self, has_moves: bool) {
        let (anchors, roots) = (&mut self.state.anchors, &mut self.buffers.roots);
        let placed = self.globals.p1();
        let has_moved_parents =
            anchors.update_all_shared(&self.index, |it| placed.get(it).ok().map(|it| *it.1));
        if has_moved_parents {
            let relatives = self.nodeless_relatives.iter();
            roots.extend(relatives.filter(|&it| anchors.nodeless.has_moved(it)));
        }
        if has_moves || has_moved_parents {
            let pass = loose::Pass {
                span: TickSpan::of(&self.ticks),
                now: self.ticks.this_run(),
                has_moved_parents,
            };
            pass.run(&mut self.globals.p2(), anchors, roots);
        }
        if !roots.is_empty() {
            self.update_subtrees();
        }
    }

    /// Updates the roots, and leaves their children to be found in the order of their tables. A root
    /// whose parent moves too is done again afterwards.
    fn update_crowd(&mut self) {
        let (anchors, mut placed) = (&mut self.state.anchors, self.globals.p1());
        let Buffers { roots, moved, .. } = &mut *self.buffers;
        let mut last = (Parent::None, Some(Base::ORIGIN));
        let has_child_ofs = !self.child_ofs.is_empty();
        for root in roots.drain(..) {
            let child_of = has_child_ofs
                .then(|| self.child_ofs.get(root).ok())
                .flatten();
            let parent = anchors.parent_of(root, child_of.as_deref());
            if parent != last.0 {
                let base = anchors.base_of(root, parent, |it| placed.get(it).ok().map(|it| *it.1));
                last = (parent, base);
            }
            if let Ok((transform, mut stored, ..)) = placed.get_mut(root) {
                if let Some(base) = &last.1 {
                    set(&mut stored, anchors.global_of(root, transform, base));
                }
                moved.insert(root, *stored);
            }
        }
        self.branches.iter().for_each(|(branch, child_of)| {
            if moved_to(moved, anchors.parent_of(branch, child_of)).is_some() {
                roots.push(branch);
            }
        });
    }

    /// Most of what moves has no children, and is done in the order of its table. A leaf whose
    /// parent is still to be updated is done again afterwards.
    fn update_leaves(&mut self) {
        let (anchors, (mut leaves, branches)) = (&mut self.state.anchors, self.globals.p0());
        let Buffers { roots, moved, .. } = &mut *self.buffers;
        let mut last = (Parent::None, Base::ORIGIN);
        for (entity, transform, mut stored, child_of) in &mut leaves {
            let is_changed = transform.is_changed();
            if !is_changed && moved.is_empty() {
                continue;
            }
            let parent = anchors.parent_of(entity, child_of);
            let moved_parent = moved_to(moved, parent);
            if !is_changed && moved_parent.is_none() {
                continue;
            }
            if parent != last.0 {
                let global_of = |it| moved_parent.or_else(|| branches.get(it).ok()).copied();
                match anchors.base_of(entity, parent, global_of) {
                    Some(base) => last = (parent, base),
                    // A parent that lists no child yet passes for a leaf.
                    None => {
                        roots.push(entity);
                        continue;
                    }
                }
            }
            set(&mut stored, anchors.global_of(entity, &transform, &last.1));
        }
        moved.clear();
    }

    /// Parents first. A descent ends where nothing changes, so no subtree is done twice.
    fn update_subtrees(&mut self) {
        let (anchors, mut placed) = (&mut self.state.anchors, self.globals.p1());
        let Buffers {
            roots,
            ordered,
            unvisited,
            ..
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
    /// Parents whose childless children are still to be updated.
    moved: EntityMap<GlobalTransform>,
    ordered: Vec<(u32, Entity, Parent)>,
    unvisited: Vec<(Entity, Base)>,
}

#[inline]
fn moved_to(moved: &EntityMap<GlobalTransform>, parent: Parent) -> Option<&GlobalTransform> {
    match parent {
        Parent::Entity(parent) => moved.get(parent),
        _ => None,
    }
}

/// Returns whether that is a change. A NaN that stays is none, and ends a descent too.
#[inline(always)]
fn set(stored: &mut Mut<GlobalTransform>, global: GlobalTransform) -> bool {
    let (old, new) = (stored.affine(), global.affine());
    // Most changes are moves, which this first test settles.
    let has_changed = (old.translation - new.translation)
        .abs()
        .cmpgt(Vec3A::ZERO)
        .any()
        || (old != new && !(old.is_nan() && new.is_nan()));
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
