//! The sprites or meshes of a crowd, in the order in which their entities were spawned.

use std::rc::Rc;

use bevy_math::{Vec2, Vec4};
use godot::builtin::Color;

use super::{
    Style,
    batching::{Footprint, regroup},
    pages::{Batch, Buffers, Format, PAGE, Pages},
};
use crate::{bake::color_to_vec, stage::Stage};

/// In place of a style: the slot's entity has gone, or the part is not shown.
const VACANT: u16 = u16::MAX;
const HIDDEN: u16 = u16::MAX - 1;

pub(crate) struct Sheet {
    pub stage: usize,
    /// Two in 2D, and three in 3D.
    rows_per_slot: usize,
    /// Each slot's matrix, as a `MultiMesh` takes it. It is zero where nothing is shown.
    rows: Vec<[f32; 4]>,
    styles: Vec<u16>,
    /// Each of these is empty until a slot needs it.
    colors: Vec<Vec4>,
    shader_data: Vec<Vec4>,
    anchors: Vec<Vec2>,
    vacancies: usize,
    palette: Vec<PaletteEntry>,
    layers: Vec<Layer>,
    /// Whether any style but the first has been used. Until then the slots are shown as they lie.
    is_mixed: bool,
    is_tinted: bool,
}

pub(crate) struct OpenSheet<'a, const N: usize> {
    pub rows: &'a mut [[[f32; 4]; N]],
    pub styles: &'a mut [u16],
    /// Empty unless the crowd is sorted.
    pub anchors: &'a mut [Vec2],
    pub is_mixed: &'a mut bool,
}

impl<const N: usize> OpenSheet<'_, N> {
    /// A copy on the stack, which a loop can keep in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> OpenSheet<'_, N> {
        OpenSheet {
            styles: &mut self.styles[..self.rows.len()],
            rows: self.rows,
            anchors: self.anchors,
            is_mixed: self.is_mixed,
        }
    }
}

struct PaletteEntry {
    style: Rc<Style>,
    layer: usize,
    /// How far its pictures extend from their origins.
    reach: Vec2,
}

#[derive(Default)]
struct Layer {
    pages: Pages,
    is_dirty: bool,
}

impl Sheet {
    pub fn new(stage: usize, is_3d: bool) -> Self {
        Self {
            stage,
            rows_per_slot: if is_3d { 3 } else { 2 },
            rows: Vec::new(),
            styles: Vec::new(),
            colors: Vec::new(),
            shader_data: Vec::new(),
            anchors: Vec::new(),
            vacancies: 0,
            palette: Vec::new(),
            layers: Vec::new(),
            is_mixed: false,
            is_tinted: false,
        }
    }

    pub fn add_style(&mut self, style: &Rc<Style>, reach: Vec2) -> u16 {
        let known = self.palette.iter().position(|it| it.style == *style);
        let number = known.unwrap_or_else(|| {
            let layer = self.palette.iter().find(|it| it.style.shares_layer(style));
            let layer = layer.map_or(self.layers.len(), |it| it.layer);
            (self.layers).resize_with(self.layers.len().max(layer + 1), Layer::default);
            let style = style.clone();
            self.palette.push(PaletteEntry {
                style,
                layer,
                reach,
            });
            self.palette.len() - 1
        });
        self.palette[number].reach = self.palette[number].reach.max(reach);
        number.min(usize::from(HIDDEN)) as u16
    }

    /// Returns the first of `count` new slots.
    pub fn append(&mut self, count: usize) -> u32 {
        let (first, end) = (self.styles.len(), self.styles.len() + count);
        self.styles.resize(end, HIDDEN);
        self.rows.resize(end * self.rows_per_slot, [0.0; 4]);
        first as u32
    }

    pub fn vacate(&mut self, first: u32, count: usize) {
        for slot in first as usize..first as usize + count {
            self.hide(slot);
            self.styles[slot] = VACANT;
        }
        self.vacancies += count;
    }

    pub fn hide(&mut self, slot: usize) {
        self.rows[slot * self.rows_per_slot..][..self.rows_per_slot].fill([0.0; 4]);
        self.styles[slot] = HIDDEN;
    }

    #[inline(always)]
    pub fn put<const N: usize>(&mut self, slot: usize, rows: [Vec4; N], style: u16) {
        self.rows.as_chunks_mut::<N>().0[slot] = rows.map(Into::into);
        self.styles[slot] = style;
        self.is_mixed |= style != 0;
    }

    /// For a loop that writes many slots. `is_mixed` is for it to set.
    pub fn open<const N: usize>(&mut self, is_sorted: bool) -> OpenSheet<'_, N> {
        if is_sorted {
            self.anchors.resize(self.styles.len(), Vec2::ZERO);
        }
        OpenSheet {
            rows: &mut self.rows.as_chunks_mut::<N>().0[..self.styles.len()],
            styles: &mut self.styles,
            anchors: if is_sorted {
                &mut self.anchors
            } else {
                &mut []
            },
            is_mixed: &mut self.is_mixed,
        }
    }

    fn snapshot(&self, first: u32, count: usize) -> &[[f32; 4]] {
        &self.rows[first as usize * self.rows_per_slot..][..count * self.rows_per_slot]
    }

    #[inline]
    pub fn put_anchor(&mut self, slot: usize, anchor: Vec2) {
        if slot >= self.anchors.len() {
            self.anchors.resize(self.styles.len(), Vec2::ZERO);
        }
        self.anchors[slot] = anchor;
    }

    #[inline]
    pub fn paint(&mut self, slot: usize, color: Vec4, shader_data: Vec4, is_linear: bool) {
        let finite = |value: Vec4, default| if value.is_finite() { value } else { default };
        let mut color = finite(color, Vec4::ONE);
        if is_linear {
            let [red, green, blue, alpha] = color.to_array();
            color = color_to_vec(Color::from_rgba(red, green, blue, alpha).srgb_to_linear());
        }
        self.is_tinted |= color != Vec4::ONE;
        for (all, value, default) in [
            (&mut self.colors, color, Vec4::ONE),
            (
                &mut self.shader_data,
                finite(shader_data, Vec4::ZERO),
                Vec4::ZERO,
            ),
        ] {
            if slot >= all.len() && value != default {
                all.resize(self.styles.len(), default);
            }
            if let Some(stored) = all.get_mut(slot) {
                *stored = value;
            }
        }
    }

    pub fn mark_dirty(&mut self, styles: &[u16]) {
        for entry in styles
            .iter()
            .filter_map(|&it| self.palette.get(usize::from(it)))
        {
            self.layers[entry.layer].is_dirty = true;
        }
    }

    pub fn mark_all_dirty(&mut self) {
        self.layers.iter_mut().for_each(|it| it.is_dirty = true);
    }

    pub fn vacancies(&self) -> usize {
        self.vacancies
    }

    pub fn is_wasteful(&self) -> bool {
        self.vacancies > self.styles.len() / 5
    }

    /// Returns where each slot has gone.
    pub fn compact(&mut self) -> Vec<u32> {
        fn keep_taken<T: Copy>(all: &mut Vec<T>, styles: &[u16]) {
            let mut kept = 0;
            for (slot, &style) in styles.iter().enumerate().take(all.len()) {
                all[kept] = all[slot];
                kept += usize::from(style != VACANT);
            }
            all.truncate(kept);
        }
        let (styles, mut taken) = (self.styles.clone(), 0);
        let mut new_slots = Vec::with_capacity(styles.len());
        for (slot, &style) in styles.iter().enumerate() {
            new_slots.push(taken as u32);
            for row in 0..self.rows_per_slot {
                self.rows[taken * self.rows_per_slot + row] =
                    self.rows[slot * self.rows_per_slot + row];
            }
            taken += usize::from(style != VACANT);
        }
        self.rows.truncate(taken * self.rows_per_slot);
        keep_taken(&mut self.styles, &styles);
        keep_taken(&mut self.colors, &styles);
        keep_taken(&mut self.shader_data, &styles);
        keep_taken(&mut self.anchors, &styles);
        self.vacancies = 0;
        self.mark_all_dirty();
        new_slots
    }

    /// Hands the layers that have changed to Godot.
    pub(super) fn show(&mut self, stage: &Stage, buffers: &mut Buffers) {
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
