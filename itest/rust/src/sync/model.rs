//! Random edits on both sides, against the rules of live sync written out field by field.

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

const PROPERTIES: [&str; 3] = ["speed", "level", "score"];
const SPEED: usize = 0;
const LEVEL: usize = 1;
const SCORE: usize = 2;

#[derive(Debug, Clone, Copy)]
enum Op {
    Godot {
        node: usize,
        field: usize,
        value: f32,
    },
    Bevy {
        field: usize,
        value: f32,
    },
    Remove,
    Reinsert,
    /// Gives the entity the other of the two nodes.
    SwitchNode,
    Reparent,
}

/// What happens before a frame, and between its read and its write.
#[derive(Debug, Clone)]
struct Frame {
    before: Vec<Op>,
    steps: u32,
    during: Vec<Op>,
}

fn frame() -> impl Strategy<Value = Frame> {
    let value = || select(vec![0.0, -0.0, 1.0, 7.0, 12.0, 17.0, 50.0, f32::NAN]);
    let op = prop_oneof![
        6 => (0..2_usize, 0..3_usize, value()).prop_map(|(node, field, value)| Op::Godot { node, field, value }),
        5 => (0..3_usize, value()).prop_map(|(field, value)| Op::Bevy { field, value }),
        1 => Just(Op::Remove),
        2 => Just(Op::Reinsert),
        1 => Just(Op::SwitchNode),
        1 => Just(Op::Reparent),
    ];
    let ops = || vec(op.clone(), 0..4);
    (ops(), 0..=3_u32, ops()).prop_map(|(before, steps, during)| Frame {
        before,
        steps,
        during,
    })
}

/// Every value is held as the bits of an `f32`.
#[derive(Default)]
struct Model {
    godot: [[u32; 3]; 2],
    bevy: [u32; 3],
    is_present: bool,
    node: usize,
    /// Bevy's value and Godot's, as last agreed.
    snapshots: [Option<(u32, u32)>; 3],
}

impl Model {
    fn new() -> Self {
        let values = [1.0_f32, 0.0, 3.0].map(f32::to_bits);
        Self {
            godot: [values; 2],
            bevy: values,
            is_present: true,
            node: 0,
            snapshots: values.map(|it| Some((it, it))),
        }
    }

    fn apply(&mut self, op: Op) {
        let stored =
            |value: f32, is_int: bool| if is_int { value as i32 as f32 } else { value }.to_bits();
        match op {
            Op::Godot { node, field, value } => {
                self.godot[node][field] = stored(value, field == SCORE);
            }
            Op::Bevy { field, value } if self.is_present => {
                self.bevy[field] = stored(value, field != SPEED);
            }
            Op::Remove => (self.is_present, self.snapshots) = (false, default()),
            Op::Reinsert => self.is_present = true,
            Op::SwitchNode if self.is_present => {
                (self.node, self.snapshots) = (1 - self.node, default());
            }
            _ => {}
        }
    }

    /// Returns whether a value changed.
    fn read(&mut self) -> bool {
        let before = self.bevy;
        for field in [SPEED, LEVEL] {
            let raw = self.godot[self.node][field];
            if self.snapshots[field]
                .is_some_and(|(bevy, godot)| bevy == self.bevy[field] && godot != raw)
            {
                let level = (to_level(f32::from_bits(raw)) as f32).to_bits();
                self.bevy[field] = if field == LEVEL { level } else { raw };
                self.snapshots[field] = Some((self.bevy[field], raw));
            }
        }
        self.bevy != before
    }

    fn write(&mut self) {
        for (field, value) in self.bevy.into_iter().enumerate() {
            if self.is_present && self.snapshots[field].is_none_or(|(bevy, _)| bevy != value) {
                let height = to_height(f32::from_bits(value) as i32).to_bits();
                self.godot[self.node][field] = if field == LEVEL { height } else { value };
                self.snapshots[field] = Some((value, self.godot[self.node][field]));
            }
        }
    }
}

/// A non-send resource.
struct Real {
    entity: Entity,
    nodes: [Gd<Node>; 2],
    removed: Option<Tuning>,
    during: Vec<Op>,
}

fn apply(world: &mut World, op: Op) {
    let mut real = world.remove_non_send::<Real>().unwrap();
    let mut entity = world.entity_mut(real.entity);
    let handle = *entity.get::<GodotNodeHandle>().unwrap();
    let current = usize::from(handle == GodotNodeHandle::new(&real.nodes[1]));
    match op {
        Op::Godot {
            node,
            field: SCORE,
            value,
        } => real.nodes[node].set("score", &(value as i32).to_variant()),
        Op::Godot { node, field, value } => {
            real.nodes[node].set(PROPERTIES[field], &value.to_variant());
        }
        Op::Bevy { field, value } => match (entity.get_mut::<Tuning>(), field) {
            (Some(mut it), SPEED) => it.speed = value,
            (Some(mut it), LEVEL) => it.level = value as i32,
            (Some(mut it), _) => it.score = value as i32,
            (None, _) => {}
        },
        Op::Remove => real.removed = entity.take().or(real.removed),
        Op::Reinsert => real.removed.take().into_iter().for_each(|it| {
            entity.insert(it);
        }),
        Op::SwitchNode if entity.contains::<Tuning>() => {
            entity.insert(GodotNodeHandle::new(&real.nodes[1 - current]));
        }
        Op::SwitchNode => {}
        Op::Reparent => {
            let parent = real.nodes[current].get_parent().unwrap();
            detach(&real.nodes[current]);
            under(&parent, real.nodes[current].clone());
        }
    }
    world.insert_non_send(real);
}

async fn run(test: &TestContext, nodes: &[Gd<Node>; 2], frames: &[Frame]) -> Result<(), String> {
    let imports = Trace::new();
    BevyApp::restart(&test.app()).unwrap();
    test.start_core(|app| {
        let last_change = || {
            imports.watch(|world| {
                let entity = world.get_non_send::<Real>()?.entity;
                Some(world.entity(entity).get_ref::<Tuning>()?.last_changed())
            })
        };
        let during = |world: &mut World| {
            let ops = world
                .get_non_send_mut::<Real>()
                .map(|mut it| std::mem::take(&mut it.during));
            ops.into_iter().flatten().for_each(|op| apply(world, op));
        };
        app.add_systems(PreUpdate, last_change().before(PropertySyncSet::Read))
            .add_systems(PreUpdate, last_change().after(PropertySyncSet::Read))
            .add_systems(Update, during);
    });
    test.frame().await;
    let entity = test.entity(&nodes[0]).unwrap();
    test.world(|world| {
        world.insert_non_send(Real {
            entity,
            nodes: nodes.clone(),
            removed: None,
            during: vec![],
        });
    });
    // The other node keeps an entity until it is taken over, which must not sync meanwhile.
    test.edit(&nodes[1], |other| {
        other.remove::<GodotNodeHandle>();
    });

    let mut model = Model::new();
    for frame in frames {
        imports.take();
        test.world(|world| {
            frame.before.iter().for_each(|&op| apply(world, op));
            world
                .non_send_mut::<Real>()
                .during
                .clone_from(&frame.during);
        });
        test.frame_with_steps(frame.steps).await;
        frame.before.iter().for_each(|&op| model.apply(op));
        let has_imported = model.read();
        frame.during.iter().for_each(|&op| model.apply(op));
        model.write();

        let ticks = imports.take();
        ensure_eq("marked changed", ticks[0] != ticks[1], has_imported)?;
        let bevy = test.world(|world| world.get::<Tuning>(entity).cloned());
        let bevy = bevy.map(|it| [it.speed, it.level as f32, it.score as f32].map(f32::to_bits));
        ensure_eq("component", bevy, model.is_present.then_some(model.bevy))?;
        let properties = |node: &Gd<Node>| {
            PROPERTIES.map(|it| node.get(it).try_to_relaxed::<f32>().unwrap().to_bits())
        };
        ensure_eq("properties", nodes.each_ref().map(properties), model.godot)?;
    }
    Ok(())
}

#[godot_test(timeout = 3600)]
async fn both_kinds_of_class_match_a_model_of_the_rules(test: TestContext) {
    check_model(
        ([0..2_usize, 0..2_usize], vec(frame(), 1..12)),
        async |(classes, frames)| {
            let nodes = classes.map(|class| test.add(CLASSES[class]()));
            let verdict = run(&test, &nodes, frames).await;
            nodes.into_iter().for_each(Gd::free);
            verdict
        },
    )
    .await;
}
