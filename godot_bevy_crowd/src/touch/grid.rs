//! Finds the points in a box. It is built anew in each step, several times faster than a tree can be.
//!
//! A grid has about a cell for each point. A cell that still holds many gets a grid of its own, so
//! a pile and a straggler far away do not spoil each other.

use std::ops::Range;

use bevy_math::{UVec3, Vec3A};
use smallvec::SmallVec;

/// No more points than this are looked at one by one.
const FEW: usize = 24;
/// A float counts exactly up to here.
const MOST_CELLS: f64 = 8e6;
const MOST_LEVELS: u32 = 8;

pub(super) trait Point: Copy {
    fn position(&self) -> Vec3A;
}

#[derive(Default)]
pub(super) struct Grid {
    pub low: Vec3A,
    pub high: Vec3A,
    cells_per_unit: f32,
    size: UVec3,
    last_cell: Vec3A,
    /// Where each cell's points begin, row by row, and where the last one's end.
    starts: Vec<u32>,
    /// By cell, in order.
    finer: Vec<(u32, Grid)>,
}

/// Points that lie together in the sorted list.
pub(super) struct Run {
    pub points: Range<usize>,
    pub is_one_spot: bool,
}

impl Grid {
    /// Sorts the points, which must be finite, into their cells.
    pub fn new<P: Point>(points: &mut [P], spare: &mut Vec<P>) -> Self {
        Self::build(points, 0, spare, 1)
    }

    fn build<P: Point>(points: &mut [P], offset: u32, spare: &mut Vec<P>, level: u32) -> Self {
        let (low, high) = (points.iter()).fold((Vec3A::MAX, Vec3A::MIN), |(low, high), it| {
            (low.min(it.position()), high.max(it.position()))
        });
        let mut sides = (high - low).as_dvec3().to_array();
        sides.sort_unstable_by(|a, b| b.total_cmp(a));
        let ([a, b, c], cells) = (sides, (points.len() as f64 / 2.0).min(MOST_CELLS));
        let width = (a / cells)
            .max((a * b / cells).sqrt())
            .max((a * b * c / cells).cbrt());
        let cells_per_unit =
            Some(width.recip() as f32).filter(|it| it.is_normal() && points.len() > FEW);
        let size = cells_per_unit.map_or(UVec3::ONE, |it| ((high - low) * it).as_uvec3() + 1);
        let mut grid = Self {
            low,
            high,
            cells_per_unit: cells_per_unit.unwrap_or(0.0),
            size,
            last_cell: (size - 1).as_vec3a(),
            starts: vec![offset, offset + points.len() as u32],
            finer: Vec::new(),
        };
        if cells_per_unit.is_none() {
            return grid;
        }

        let cells = Vec::from_iter(
            points
                .iter()
                .map(|it| grid.number(grid.cell_at(it.position()))),
        );
        let mut starts = vec![0_u32; grid.size.element_product() as usize + 1];
        cells.iter().for_each(|&it| starts[it as usize] += 1);
        let (mut total, mut crowded) = (offset, Vec::new());
        for (cell, start) in starts.iter_mut().enumerate() {
            if *start as usize > 2 * FEW && level < MOST_LEVELS {
                crowded.push(cell);
            }
            total += *start;
            *start = total;
        }
        spare.clear();
        spare.extend_from_slice(points);
        for (&cell, &point) in cells.iter().zip(&*spare).rev() {
            starts[cell as usize] -= 1;
            points[(starts[cell as usize] - offset) as usize] = point;
        }
        for cell in crowded {
            let range = (starts[cell] - offset) as usize..(starts[cell + 1] - offset) as usize;
            let finer = Self::build(&mut points[range], starts[cell], spare, level + 1);
            grid.finer.push((cell as u32, finer));
        }
        grid.starts = starts;
        grid
    }

    #[inline]
    fn cell_at(&self, position: Vec3A) -> UVec3 {
        // Clamped as floats, which also makes zero of a NaN, it is inside the grid.
        let cell = ((position - self.low) * self.cells_per_unit).max(Vec3A::ZERO);
        cell.min(self.last_cell).as_ivec3().as_uvec3()
    }

    #[inline]
    fn number(&self, cell: UVec3) -> u32 {
        (cell.z * self.size.y + cell.y) * self.size.x + cell.x
    }

    /// About how far apart the points near `position` are.
    pub fn spacing_at(&self, position: Vec3A) -> f32 {
        let cell = self.number(self.cell_at(position));
        match self.finer.binary_search_by_key(&cell, |it| it.0) {
            Ok(finer) => self.finer[finer]
                .1
                .spacing_at(position)
                .min(self.cells_per_unit.recip()),
            Err(_) => self.cells_per_unit.recip(),
        }
    }

    /// All points that are within `reach` of `center` on each axis, and some others.
    #[inline]
    pub fn around(&self, center: Vec3A, reach: f32) -> Runs<'_> {
        let (low, high) = (center - reach, center + reach);
        Runs {
            low,
            high,
            cursor: Cursor::new(self, low, high),
            suspended: SmallVec::new(),
        }
    }
}

pub(super) struct Runs<'a> {
    low: Vec3A,
    high: Vec3A,
    cursor: Option<Cursor<'a>>,
    /// Those of the coarser grids.
    suspended: SmallVec<[Cursor<'a>; 2]>,
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    grid: &'a Grid,
    first: UVec3,
    last: UVec3,
    next: UVec3,
}

impl<'a> Cursor<'a> {
    #[inline]
    fn new(grid: &'a Grid, low: Vec3A, high: Vec3A) -> Option<Self> {
        (low.cmple(grid.high) & high.cmpge(grid.low))
            .all()
            .then(|| Self {
                grid,
                first: grid.cell_at(low),
                last: grid.cell_at(high),
                next: grid.cell_at(low),
            })
    }

    /// Goes on after the cell `x` of this row. `None` at the end.
    #[inline]
    fn after(mut self, x: u32) -> Option<Self> {
        let Self {
            first, last, next, ..
        } = self;
        self.next = match () {
            () if x < last.x => next.with_x(x + 1),
            () if next.y < last.y => UVec3::new(first.x, next.y + 1, next.z),
            () if next.z < last.z => first.with_z(next.z + 1),
            () => return None,
        };
        Some(self)
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    #[inline]
    fn next(&mut self) -> Option<Run> {
        let cursor @ Cursor {
            grid, last, next, ..
        } = self.cursor.or_else(|| self.suspended.pop())?;
        let (first_cell, mut end) = (grid.number(next), grid.number(next.with_x(last.x)) + 1);
        let finer = grid
            .finer
            .get(grid.finer.partition_point(|it| it.0 < first_cell));
        match finer.filter(|it| it.0 < end) {
            Some((cell, finer)) => {
                end = *cell;
                self.suspended
                    .extend(cursor.after(next.x + cell - first_cell));
                self.cursor = Cursor::new(finer, self.low, self.high);
            }
            None => self.cursor = cursor.after(last.x),
        }
        Some(Run {
            points: grid.starts[first_cell as usize] as usize..grid.starts[end as usize] as usize,
            is_one_spot: grid.low == grid.high,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    impl Point for Vec3A {
        fn position(&self) -> Vec3A {
            *self
        }
    }

    fn candidates(grid: &Grid, center: Vec3A, reach: f32) -> Vec<usize> {
        grid.around(center, reach)
            .flat_map(|it| it.points)
            .collect()
    }

    #[test]
    fn a_pile_and_a_straggler_cost_a_search_elsewhere_nothing() {
        let field =
            (0..10_000).map(|it| Vec3A::new((it % 100) as f32, (it / 100) as f32, 0.0) * 10.0);
        let mut points = Vec::from_iter(field.chain([Vec3A::new(501.0, 501.0, 0.0); 5000]));
        points.extend([Vec3A::splat(1e6), Vec3A::splat(-1e12)]);
        let grid = Grid::new(&mut points, &mut Vec::new());
        assert!(candidates(&grid, Vec3A::new(507.0, 507.0, 0.0), 4.0).len() < 50);
        assert!(candidates(&grid, Vec3A::new(501.0, 501.0, 0.0), 0.0).len() >= 5000);
    }

    fn point() -> impl Strategy<Value = Vec3A> {
        let axis = || prop_oneof![20 => -9.0..9.0_f32, 9 => Just(1.0), 3 => -1e3..1e3_f32, 1 => Just(f32::MAX), 1 => Just(-1e20)];
        (axis(), axis(), prop_oneof![Just(0.0), axis()]).prop_map(Vec3A::from)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_point_in_the_box_comes_once(
            mut points in prop::collection::vec(point(), 0..400),
            center in point(),
            reach in prop_oneof![0.0..20.0_f32, Just(f32::INFINITY)],
        ) {
            let grid = Grid::new(&mut points, &mut Vec::new());
            let mut found = candidates(&grid, center, reach);
            let is_inside = |it: &usize| (points[*it].cmpge(center - reach) & points[*it].cmple(center + reach)).all();
            found.retain(is_inside);
            found.sort_unstable();
            prop_assert_eq!(found, Vec::from_iter((0..points.len()).filter(is_inside)));
        }
    }
}
