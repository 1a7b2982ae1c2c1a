//! Cuts a sheet into batches, in the order in which they must be drawn.

use bevy_math::{Vec2, Vec4};

use super::Sheet;
use crate::{
    draw::{
        batching::{Footprint, regroup},
        pages::{Batch, Buffers, Format, PAGE},
    },
    stage::Stage,
};

impl Sheet {
    /// Hands the layers that have changed to Godot.
    pub(in crate::draw) fn show(&mut self, stage: &Stage, buffers: &mut Buffers) {
        for number in 0..self.layers.len() {
            if self.layers[number].is_dirty {
                let mut pages = std::mem::take(&mut self.layers[number]).pages;
                pages.begin();
                self.show_layer(number, stage, &mut |batch, fill| {
                    pages.add(&stage.node, batch, buffers, fill);
                });
                pages.end();
                self.layers[number].pages = pages;
            }
        }
    }

    fn show_layer(
        &self,
        layer: usize,
        stage: &Stage,
        add: &mut dyn FnMut(Batch, &dyn Fn(&mut [[f32; 4]])),
    ) {
        let format = Format {
            rows: self.rows_per_slot,
            is_tinted: self.is_tinted,
            has_shader_data: !self.shader_data.is_empty(),
        };
        let batch = |style: u16, count, position| Batch {
            style: &self.palette[usize::from(style)].style,
            format,
            count,
            position,
        };
        let sorting = stage.conditions.sorting.as_ref();
        if !self.is_mixed && sorting.is_none() {
            let count = self.styles.len();
            for first in (0..count).step_by(PAGE).filter(|_| layer == 0) {
                let slots = first..count.min(first + PAGE);
                add(
                    batch(0, slots.len(), Vec2::ZERO),
                    &|out| match format.has_colors() {
                        false => out.copy_from_slice(self.snapshot(first as u32, slots.len())),
                        true => self.gather(slots.clone(), format, Vec2::ZERO, out),
                    },
                );
            }
            return;
        }

        let mut slots = self.slots_of(layer);
        let bands = match sorting {
            Some(sorting) => sorting.sort(&mut slots, &self.anchors),
            None => vec![(slots.len(), Vec2::ZERO)],
        };
        let (mut rest, style_of) = (&mut slots[..], |slot: u32| self.styles[slot as usize]);
        let has_one_style = self.palette.iter().filter(|it| it.layer == layer).count() == 1;
        let only_style = self
            .palette
            .iter()
            .position(|it| it.layer == layer)
            .filter(|_| has_one_style);
        for (length, mut position) in bands {
            let band = rest.split_off_mut(..length).expect("the bands add up");
            if stage.conditions.rules.snaps {
                position = position.round();
            }
            let mut add_run = |style, run: &[u32]| {
                for slots in run.chunks(PAGE) {
                    let gather = |out: &mut _| {
                        self.gather(slots.iter().map(|&it| it as usize), format, position, out);
                    };
                    add(batch(style, slots.len(), position), &gather);
                }
            };
            if let Some(style) = only_style {
                add_run(style as u16, band);
                continue;
            }
            match stage.is_3d {
                true => band.sort_by_key(|&it| style_of(it)),
                false => regroup(band, style_of, |it| self.footprint(it as usize)),
            }
            for run in band.chunk_by(|&a, &b| style_of(a) == style_of(b)) {
                add_run(style_of(run[0]), run);
            }
        }
    }

    /// Without a branch, since the layers of neighbouring slots are as good as random.
    fn slots_of(&self, layer: usize) -> Vec<u32> {
        let is_in_layer = self.palette.iter().map(|it| it.layer == layer);
        let is_in_layer = Vec::from_iter(is_in_layer.chain([false]));
        let (mut slots, mut count) = (vec![0; self.styles.len()], 0);
        for (slot, &style) in self.styles.iter().enumerate() {
            slots[count] = slot as u32;
            count += usize::from(is_in_layer[usize::from(style).min(self.palette.len())]);
        }
        slots.truncate(count);
        slots
    }

    fn footprint(&self, slot: usize) -> Footprint {
        let reach = self.palette[usize::from(self.styles[slot])].reach;
        let [x, y] = self.rows.as_chunks::<2>().0[slot].map(Vec4::from);
        let extent = |row: Vec4| row.x.abs() * reach.x + row.y.abs() * reach.y;
        Footprint {
            center: Vec2::new(x.w, y.w),
            half_size: Vec2::new(extent(x), extent(y)),
        }
    }

    /// Writes `slots` as a batch that stands at `position` takes them.
    fn gather(
        &self,
        slots: impl Iterator<Item = usize>,
        format: Format,
        position: Vec2,
        out: &mut [[f32; 4]],
    ) {
        let (x, y) = (Vec4::W * position.x, Vec4::W * position.y);
        for (slot, out) in slots.zip(out.chunks_exact_mut(format.stride())) {
            let rows = &self.rows[slot * format.rows..][..format.rows];
            out[0] = (Vec4::from(rows[0]) - x).into();
            out[1] = (Vec4::from(rows[1]) - y).into();
            if format.rows == 3 {
                out[2] = rows[2];
            }
            if format.has_colors() {
                out[format.rows] = self.colors.get(slot).copied().unwrap_or(Vec4::ONE).into();
            }
            if format.has_shader_data {
                out[format.rows + 1] = self
                    .shader_data
                    .get(slot)
                    .copied()
                    .unwrap_or_default()
                    .into();
            }
        }
    }
}
