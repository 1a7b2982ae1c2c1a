//! Places the entities whose `ChildOf` parent is not their crowd's, such as a hat on a baked head.
//!
//! They are few, and depend on any of their ancestors, so all of them are placed in every frame.

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_math::{Affine3A, Mat4, Vec2, Vec4};
use bevy_transform::prelude::*;
use godot::{classes::CanvasItem, prelude::*};
use godot_bevy_core::{GodotNodeHandle, IncludeDisabled, NodeEntityIndex};

use super::{
    Baked, History, Paint, Shape, looks_of,
    poses::{self, Placement},
};
use crate::{
    Tint, Visible,
    crowds::Crowds,
    stage::Stage,
    touch::{affine_2d, affine_3d},
};

#[derive(SystemParam)]
pub(super) struct Relatives<'w, 's> {
    places: Query<'w, 's, (&'static GlobalTransform, &'static ChildOf), IncludeDisabled>,
    globals: Query<'w, 's, &'static GlobalTransform, IncludeDisabled>,
    nodes: Query<'w, 's, (), (With<GodotNodeHandle>, IncludeDisabled)>,
    ancestors: Query<
        'w,
        's,
        (
            Option<&'static ChildOf>,
            Option<&'static Visible>,
            Option<&'static Tint>,
        ),
        IncludeDisabled,
    >,
}

impl Relatives<'_, '_> {
    pub fn remember(&self, crowds: &mut Crowds) {
        let mut nested = std::mem::take(&mut crowds.nested);
        let mut to_crowd = ToCrowd::default();
        for (&entity, previous) in &mut nested {
            let place = (self.places.get(entity).ok()).zip(crowds.stage_of(entity));
            *previous = place.and_then(|((global, _), stage)| to_crowd.apply(stage, global));
        }
        crowds.nested = nested;
    }

    pub fn place(
        &self,
        crowds: &mut Crowds,
        shapes: &Baked<Shape>,
        paints: &Baked<Paint>,
        history: &History,
        index: &NodeEntityIndex,
    ) {
        let mut nested = std::mem::take(&mut crowds.nested);
        let mut to_crowd = ToCrowd::default();
        nested.retain(|&entity, previous| {
            let (Ok(shape), Ok((_, tint, data)), Some(cohort)) = (
                shapes.get(entity),
                paints.get(entity),
                crowds.cohort_of(entity),
            ) else {
                return false;
            };
            let (stage, mut looks) = (&crowds.stages[cohort.stage], looks_of(&shape));
            let parent = index.get(stage.parent.instance_id_unchecked());
            let place = (self.places.get(entity).ok()).filter(|it| Some(it.1.parent()) != parent);
            let mut inherited = Vec4::ONE;
            match place.map(|it| to_crowd.apply(stage, it.0)) {
                Some(Some(mut place)) => {
                    if let Some(previous) =
                        previous.filter(|_| cohort.is_interpolated(stage.conditions.rules))
                    {
                        let [from, to] = [previous, place].map(Mat4::from);
                        place = Affine3A::from_mat4(from + (to - from) * history.fraction);
                    }
                    let (is_visible, topmost);
                    (is_visible, inherited, topmost) = self.inherited(crowds, entity, parent);
                    let anchor = self.anchor_of(topmost, entity, crowds, &mut to_crowd);
                    looks.visible = if is_visible {
                        looks.visible
                    } else {
                        Some(false)
                    };
                    poses::place(crowds, entity, Placement::Nested(&place), looks);
                    anchor.inspect(|&it| poses::sort_at(crowds, entity, it));
                }
                Some(None) => {}
                None => poses::place(crowds, entity, Placement::Own(&shape.1, history), looks),
            }
            poses::paint(
                crowds,
                entity,
                tint.map(|it| *it),
                data.map(|it| *it),
                inherited,
            );
            place.is_some()
        });
        crowds.nested = nested;
    }

    /// A y-sorted parent sorts a child together with its descendants. `None` if it is not y-sorted.
    fn anchor_of(
        &self,
        topmost: Entity,
        entity: Entity,
        crowds: &Crowds,
        to_crowd: &mut ToCrowd,
    ) -> Option<Vec2> {
        let cohort = crowds.cohort_of(entity)?;
        let stage = Some(&crowds.stages[cohort.stage])
            .filter(|it| it.conditions.rules.is_sorted && topmost != entity)?;
        match crowds.seat_of(topmost).zip(crowds.cohort_of(topmost)) {
            Some((seat, it)) if it.sheet == cohort.sheet && !it.kind.parts.is_empty() => {
                crowds.sheets[it.sheet].anchor(seat.slot as usize)
            }
            _ => Some(
                to_crowd
                    .apply(stage, self.globals.get(topmost).ok()?)?
                    .translation
                    .truncate(),
            ),
        }
    }

    /// The visibility and the tint of the ancestors below the crowd's `parent`, and the topmost that
    /// is baked or has a node.
    fn inherited(
        &self,
        crowds: &Crowds,
        entity: Entity,
        parent: Option<Entity>,
    ) -> (bool, Vec4, Entity) {
        let parent_of = |it: &Entity| self.ancestors.get(*it).ok()?.0.map(ChildOf::parent);
        let ancestors = std::iter::successors(parent_of(&entity), parent_of);
        // The limit ends a circle of `ChildOf`s.
        let ancestors = ancestors
            .take_while(|&it| Some(it) != parent)
            .take(self.places.iter().len());
        let (mut is_visible, mut tint, mut topmost) = (true, Vec4::ONE, entity);
        for ancestor in ancestors {
            if crowds.seat_of(ancestor).is_some() || self.nodes.contains(ancestor) {
                topmost = ancestor;
            }
            let kind = crowds.cohort_of(ancestor).map(|it| &it.kind);
            if let Ok((_, visible, own)) = self.ancestors.get(ancestor) {
                is_visible &= visible.map_or(kind.is_none_or(|it| it.is_visible), |it| it.0);
                tint *= own.map_or(kind.map_or(Vec4::ONE, |it| it.modulate), |it| it.0);
            }
        }
        (is_visible, tint, topmost)
    }
}

/// The inverse of the last stage's global transform.
#[derive(Default)]
struct ToCrowd(Option<(InstanceId, Option<Affine3A>)>);

impl ToCrowd {
    /// `None` if the parent has gone, or is scaled to nothing.
    fn apply(&mut self, stage: &Stage, global: &GlobalTransform) -> Option<Affine3A> {
        let id = stage.node.instance_id_unchecked();
        let (_, inverse) = self
            .0
            .insert(self.0.filter(|it| it.0 == id).unwrap_or_else(|| {
                let global = (!stage.has_gone()).then(|| {
                    match stage.node.clone().try_cast::<CanvasItem>() {
                        Ok(node) => affine_2d(node.get_global_transform()),
                        Err(node) => affine_3d(node.cast::<Node3D>().get_global_transform()),
                    }
                });
                (
                    id,
                    global
                        .filter(|it| it.matrix3.determinant().is_normal())
                        .map(|it| it.inverse()),
                )
            }));
        Some((*inverse)? * global.affine())
    }
}
