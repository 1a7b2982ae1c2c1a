//! Brings sprites of one style together, as far as that leaves the picture as it is.
//!
//! Each change of style costs a batch. But the order of two sprites shows only where they overlap.

use bevy_math::{IVec2, Vec2};

/// With no more changes of style than this, it is cheaper to draw them as they are.
const FEW_BATCHES: usize = 8;
/// A sprite that covers more cells than this is taken to overlap all others.
const MOST_CELLS: i64 = 64;

#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub center: Vec2,
    pub half_size: Vec2,
}

/// Reorders `slots`, but no two that overlap.
pub(super) fn regroup(
    slots: &mut [u32],
    style_of: impl Fn(u32) -> u16,
    footprint_of: impl Fn(u32) -> Footprint,
) {
    if slots
        .chunk_by(|&a, &b| style_of(a) == style_of(b))
        .nth(FEW_BATCHES)
        .is_none()
    {
        return;
    }
    let samples = slots.iter().step_by(slots.len().div_ceil(64));
    let mut sizes = Vec::from_iter(samples.map(|&it| footprint_of(it).half_size.max_element()));
    sizes.sort_unstable_by(f32::total_cmp);
    let cells_per_unit = (2.0 * sizes[sizes.len() / 2]).max(1e-3).recip();

    // The last batch that draws in each cell. Cells that share an entry only cost batches.
    let mut cells = vec![0_u32; (slots.len() * 8).next_power_of_two().min(1 << 16)];
    let mask = cells.len() - 1;
    let entry = |x: i32, y: i32| (x.wrapping_add(y.wrapping_mul(277))) as usize & mask;
    let (mut batches_of, mut batches, mut floor) = (Vec::<Vec<u32>>::new(), 0, 0);
    let assigned = slots.iter().map(|&slot| {
        let (Footprint { center, half_size }, style) =
            (footprint_of(slot), style_of(slot) as usize);
        let cell = |corner: Vec2| (corner * cells_per_unit).as_ivec2().min(IVec2::MAX - 1);
        let (low, high) = (cell(center - half_size), cell(center + half_size) + 1);
        let size = high.as_i64vec2() - low.as_i64vec2();
        let is_huge = size.x.saturating_mul(size.y) > MOST_CELLS;
        let mut earliest = if is_huge { batches } else { floor };
        for y in (low.y..high.y).take_while(|_| !is_huge) {
            (low.x..high.x).for_each(|x| earliest = earliest.max(cells[entry(x, y)]));
        }
        if style >= batches_of.len() {
            batches_of.resize(style + 1, Vec::new());
        }
        let own = &mut batches_of[style];
        let batch = own.get(own.partition_point(|&it| it < earliest)).copied();
        let batch = batch.unwrap_or_else(|| {
            batches += 1;
            own.push(batches);
            batches
        });
        if is_huge {
            floor = batch;
        }
        for y in (low.y..high.y).take_while(|_| !is_huge) {
            (low.x..high.x).for_each(|x| cells[entry(x, y)] = batch);
        }
        (batch, slot)
    });
    let mut assigned = Vec::from_iter(assigned);
    radsort::sort_by_key(&mut assigned, |it| it.0);
    slots
        .iter_mut()
        .zip(assigned)
        .for_each(|(slot, it)| *slot = it.1);
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn regrouped(sprites: &[(u16, Footprint)]) -> Vec<u32> {
        let mut slots = Vec::from_iter(0..sprites.len() as u32);
        regroup(
            &mut slots,
            |it| sprites[it as usize].0,
            |it| sprites[it as usize].1,
        );
        slots
    }

    fn sprite(style: u16, x: f32, y: f32, size: f32) -> (u16, Footprint) {
        let (center, half_size) = (Vec2::new(x, y), Vec2::splat(size));
        (style, Footprint { center, half_size })
    }

    #[test]
    fn sprites_that_stand_apart_take_one_batch_for_each_style() {
        let sprites =
            Vec::from_iter((0..90).map(|it| sprite(it % 3, f32::from(it) * 50.0, 5.0, 8.0)));
        let slots = regrouped(&sprites);
        assert_eq!(slots.chunk_by(|a, b| a % 3 == b % 3).count(), 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sprites_that_overlap_keep_their_order(
            sprites in prop::collection::vec(
                (0..4_u16, -99.0..99.0_f32, -99.0..99.0_f32, prop_oneof![30 => 0.0..12.0_f32, 1 => Just(90.0), 1 => Just(1e30)]),
                0..120,
            ),
        ) {
            let sprites = Vec::from_iter(sprites.into_iter().map(|(style, x, y, size)| sprite(style, x, y, size)));
            let mut slots = regrouped(&sprites);
            for (position, &first) in slots.iter().enumerate() {
                for &later in slots[position..].iter().filter(|&&it| it < first) {
                    let (a, b) = (sprites[first as usize].1, sprites[later as usize].1);
                    prop_assert!((a.center - b.center).abs().cmpgt(a.half_size + b.half_size).any());
                }
            }
            slots.sort_unstable();
            prop_assert!(slots.into_iter().eq(0..sprites.len() as u32));
        }
    }
}
