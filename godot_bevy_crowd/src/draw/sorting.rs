//! Sorts a crowd under a y-sorted parent, and cuts it into bands between which nodes can stand.

use bevy_math::Vec2;
use bevy_platform::collections::HashMap;
use godot::{
    classes::{CanvasItem, Engine},
    prelude::*,
};

/// A crowd that has to mix with tiles or with another crowd is cut into at most twice this many bands.
const GRID_BANDS: f32 = 256.0;

#[derive(PartialEq)]
pub(super) struct Sorting {
    /// The topmost node whose y-sort the crowd takes part in.
    scope: InstanceId,
    to_scope: Transform2D,
    /// The y of each node that is sorted together with the crowd, in order.
    cuts: Vec<f32>,
    /// Whether something is sorted with it whose rows are not known.
    needs_grid: bool,
}

/// The y of each node of a sort, as a physics step began. Godot sorts by the interpolated one.
#[derive(Default)]
pub(crate) struct PastRows {
    step: u64,
    rows: HashMap<InstanceId, f32>,
}

impl PastRows {
    pub(super) fn remember(&mut self, parent: Gd<CanvasItem>) {
        self.step = Engine::singleton().get_physics_frames();
        self.rows.clear();
        visit_scope(scope_of(parent).0, |node, item, y| {
            if item.is_physics_interpolated() {
                self.rows.insert(node.instance_id_unchecked(), y);
            }
        });
    }
}

/// The topmost node whose y-sort `parent` takes part in, and the way there.
fn scope_of(parent: Gd<CanvasItem>) -> (Gd<CanvasItem>, Transform2D) {
    let (mut scope, mut to_scope) = (parent, Transform2D::IDENTITY);
    while let Some(Ok(outer)) = scope.get_parent().map(Gd::try_cast::<CanvasItem>)
        && outer.is_y_sort_enabled()
        && !scope.is_set_as_top_level()
    {
        (to_scope, scope) = (scope.get_transform() * to_scope, outer);
    }
    (scope, to_scope)
}

/// Calls `visit` with each node that `scope` sorts, itself too, and its y. The node also comes
/// dereferenced, which saves a check for each call.
fn visit_scope(scope: Gd<CanvasItem>, mut visit: impl FnMut(&Gd<CanvasItem>, &CanvasItem, f32)) {
    visit(&scope, &scope, 0.0);
    let mut unvisited = vec![(scope, Transform2D::IDENTITY)];
    while let Some((node, place)) = unvisited.pop() {
        let children = node.get_children();
        for child in children
            .iter_shared()
            .filter_map(|it| it.try_cast::<CanvasItem>().ok())
        {
            let item: &CanvasItem = &child;
            let place = place * item.get_transform();
            visit(&child, item, place.origin.y);
            if item.is_y_sort_enabled() {
                unvisited.push((child, place));
            }
        }
    }
}

impl Sorting {
    /// `None` if `parent` is not y-sorted.
    pub fn under(parent: Gd<CanvasItem>, past: &PastRows) -> Option<Self> {
        let (scope, to_scope) = scope_of(Some(parent).filter(|it| it.is_y_sort_enabled())?);
        let mut sorting = Self {
            scope: scope.instance_id(),
            to_scope,
            cuts: Vec::new(),
            needs_grid: false,
        };
        let engine = Engine::singleton();
        let past = Some(&past.rows).filter(|_| past.step == engine.get_physics_frames());
        let fraction = engine.get_physics_interpolation_fraction() as f32;
        visit_scope(scope, |node, item, y| {
            let before = past.and_then(|it| it.get(&node.instance_id_unchecked()));
            (sorting.cuts).push(before.map_or(y, |it| it + (y - it) * fraction));
            sorting.needs_grid |= item.is_y_sort_enabled()
                && (item.is_class("TileMapLayer") || item.is_class("TileMap"));
        });
        sorting.cuts.retain(|it| it.is_finite());
        sorting.cuts.sort_unstable_by(f32::total_cmp);
        Some(sorting)
    }

    /// Sorts `slots`, and returns each band's length and the position of its batches in the crowd.
    pub fn sort(&self, slots: &mut [u32], anchors: &[Vec2]) -> Vec<(usize, Vec2)> {
        let Transform2D { a, b, origin } = self.to_scope;
        let down = Vec2::new(a.y, b.y);
        let depth =
            |slot: u32| anchors.get(slot as usize).map_or(0.0, |it| it.dot(down)) + origin.y;
        let mut sorted = Vec::from_iter(slots.iter().map(|&it| (depth(it), it)));
        radsort::sort_by_key(&mut sorted, |it| it.0);
        slots
            .iter_mut()
            .zip(&sorted)
            .for_each(|(slot, it)| *slot = it.1);

        // A power of two, so that the rows of a tile map fall on it. Stragglers do not widen it.
        let depth_at = |share: usize| {
            sorted
                .get(sorted.len() * share / 100)
                .map_or(0.0, |it| it.0)
        };
        let step = ((depth_at(99) - depth_at(1)) / GRID_BANDS)
            .max(1.0)
            .log2()
            .floor()
            .exp2();
        let (first_line, last_line) = (depth_at(1) - 64.0 * step, depth_at(99) + 64.0 * step);
        let (mut bands, mut rest) = (Vec::new(), &sorted[..]);
        while let Some(&(top, _)) = rest.first() {
            let cut = self.cuts.get(self.cuts.partition_point(|&it| it <= top));
            let mut bottom = cut.copied().unwrap_or(f32::INFINITY);
            if self.needs_grid && top < last_line {
                bottom = bottom.min(((top.max(first_line) / step).floor() + 1.0) * step);
            }
            let length = rest.partition_point(|it| it.0 < bottom).max(1);
            let middle = (rest[length / 2].0 - origin.y) * down / down.length_squared();
            bands.push((
                length,
                if middle.is_finite() {
                    middle
                } else {
                    Vec2::ZERO
                },
            ));
            rest = &rest[length..];
        }
        bands
    }
}

/// Crowds under different parents may be sorted together.
pub(super) fn note_shared_scopes<'a>(all: impl Iterator<Item = &'a mut Sorting>) {
    let mut by_scope = HashMap::<_, &mut Sorting>::new();
    for sorting in all {
        if let Some(earlier) = by_scope.get_mut(&sorting.scope) {
            (earlier.needs_grid, sorting.needs_grid) = (true, true);
        } else {
            by_scope.insert(sorting.scope, sorting);
        }
    }
}
