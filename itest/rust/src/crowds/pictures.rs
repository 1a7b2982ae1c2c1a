//! Draws each case twice, with nodes and baked, and compares the pixels. This needs a renderer, so
//! `cargo xtask release-check pictures` runs it.

use godot::classes::{GDScript, Image, SubViewport};

use super::*;

/// Counted from the spawn.
const SHOTS: [u32; 5] = [1, 8, 19, 30, 41];

#[derive(Component, Clone, Copy)]
struct Drift(Vec3, Quat);

fn drift(mut all: Query<(&mut Transform, &Drift), With<Groups>>, time: Res<Time>) {
    for (mut transform, Drift(velocity, spin)) in &mut all {
        transform.translation += velocity * time.delta_secs();
        transform.rotation = (*spin * transform.rotation).normalize();
    }
}

#[godot_test(ignore, timeout = 3600)]
async fn baked_scenes_look_like_their_nodes(test: TestContext) {
    start(&test, |app| _ = app.add_systems(FixedUpdate, drift));
    let script = load::<GDScript>("res://scenes/pictures.gd");
    let (folder, mut faults) = (std::env::var("PICTURES").unwrap(), Vec::new());
    let names = script
        .clone()
        .get_script_constant_map()
        .at("CASES")
        .to::<PackedStringArray>();
    let wanted = std::env::var("PICTURE").unwrap_or_default();
    let names = Vec::from_iter(
        names
            .as_slice()
            .iter()
            .filter(|it| it.to_string().contains(&wanted)),
    );
    assert!(!names.is_empty(), "no case has `{wanted}` in its name");
    for name in names {
        let mut sides = [false, true].map(|is_baked| {
            let side = test.add(
                script
                    .clone()
                    .instantiate(vslice![name.clone(), is_baked])
                    .to::<Gd<SubViewport>>(),
            );
            let entities = populate(&test, &side, is_baked);
            (side, entities)
        });
        let (width, height) = sides[0].0.get_size().to_tuple();
        let format = godot::classes::image::Format::RGB8;
        let mut sheet = Image::create_empty(width * 2, height * 2, false, format).unwrap();
        for frame in 1..=SHOTS[4] {
            test.frame().await;
            // The frame is drawn after this test has had its turn.
            godot::classes::RenderingServer::singleton()
                .force_draw_ex()
                .swap_buffers(false)
                .done();
            // Forward+ leaves out the nodes whose 3D shaders it is still compiling.
            if SHOTS.contains(&frame) && !(frame == 1 && name.ends_with("3d")) {
                let images =
                    [0, 1].map(|it| sides[it].0.get_texture().unwrap().get_image().unwrap());
                for (column, image) in images.iter().enumerate() {
                    image.clone().convert(format);
                    let corner =
                        Vector2i::new(column as i32 * width, i32::from(frame > SHOTS[1]) * height);
                    sheet.blit_rect(image, Rect2i::new(Vector2i::ZERO, image.get_size()), corner);
                }
                let (different, painted) = compare(&images);
                println!("{name}, frame {frame}: {different} of {painted} pixels differ");
                if different * 500 > painted || (frame == SHOTS[4] && painted < 3000) {
                    faults.push(format!("{name}, frame {frame}: {different} of {painted}"));
                }
            }
            for (is_baked, (side, entities)) in [false, true].into_iter().zip(&mut sides) {
                side.call("change", vslice![frame]);
                change(&test, &name.to_string(), frame, entities, is_baked);
            }
        }
        sheet.save_png(&format!("{folder}/{name}.png"));
        sides.into_iter().for_each(|it| it.0.free());
        test.tree().set_physics_interpolation_enabled(false);
        Engine::singleton().set_physics_ticks_per_second(60);
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn populate(test: &TestContext, side: &Gd<SubViewport>, is_baked: bool) -> Vec<(Entity, Scene)> {
    let copies = side.get("copies").to::<VarArray>();
    let copies = copies.iter_shared().map(|copy| {
        let copy = copy.to::<VarDictionary>();
        let scene = Scene::new(copy.at("scene").to());
        let parent = GodotNodeHandle::new(copy.at("parent").to::<Gd<Node>>());
        let place = copy.at("place").to::<Transform3D>();
        let [x, y, origin] = [place.basis.col_a(), place.basis.col_b(), place.origin]
            .map(|it| Vector2::new(it.x, it.y));
        let place = match side.get("level").to::<Gd<Node>>().is_class("Node3D") {
            true => Transform::from_godot_3d(place),
            false => Transform::from_godot_2d(Transform2D::from_cols(x, y, origin)),
        };
        let drift = Drift(
            copy.at("velocity").to::<Vector3>().into_bevy(),
            copy.at("spin").to::<Quaternion>().into_bevy(),
        );
        let entity = match is_baked {
            true => spawn(
                test,
                (
                    BakedScene::from_handle(scene.clone()).with_parent(parent),
                    place,
                    drift,
                ),
            ),
            false => spawn(
                test,
                (
                    GodotScene::from_handle(scene.clone()).with_parent(parent),
                    place,
                    drift,
                ),
            ),
        };
        if let Some(tint) = copy.get("tint") {
            give(test, entity, Tint::from(tint.to::<Color>()));
        }
        if let Some(data) = copy.get("data") {
            give(test, entity, ShaderData(data.to::<Vector4>().into_bevy()));
        }
        (entity, scene)
    });
    copies.collect()
}

fn change(
    test: &TestContext,
    case: &str,
    frame: u32,
    entities: &mut Vec<(Entity, Scene)>,
    is_baked: bool,
) {
    if frame.is_multiple_of(4) {
        let (entity, _) = entities.remove(frame as usize % entities.len());
        test.world(|world| world.despawn(entity));
    }
    for (number, (entity, scene)) in entities.iter().cloned().enumerate() {
        match (case, (frame + number as u32) % 12) {
            ("animation" | "switching", 0) => give(test, entity, SpriteAnimation::new("other")),
            ("looks", 1) => give(test, entity, SpriteFrame(frame % 5)),
            ("looks", 2) => give(test, entity, Visible(false)),
            ("looks", 4) => give(test, entity, Tint(Vec4::new(1.0, 0.4, 0.2, 0.7))),
            ("looks", 5) => test.world(|world| _ = world.entity_mut(entity).remove::<Visible>()),
            ("looks", 9) => test.world(|world| _ = world.entity_mut(entity).remove::<Tint>()),
            ("switching" | "switching_interpolated" | "switching_3d", 3)
                if test.has::<BakedScene>(entity) =>
            {
                give(test, entity, GodotScene::from_handle(scene));
            }
            ("switching" | "switching_interpolated" | "switching_3d", 8) if is_baked => {
                give(test, entity, BakedScene::from_handle(scene));
            }
            _ => {}
        }
    }
}

/// How many pixels differ visibly, and how many of the first image are not the background.
fn compare([nodes, baked]: &[Gd<Image>; 2]) -> (usize, usize) {
    let [nodes, baked] = [nodes, baked].map(|it| it.get_data().to_vec());
    let differ = |a: &[u8], b: &[u8]| a.iter().zip(b).any(|(a, b)| a.abs_diff(*b) > 12);
    let different = nodes
        .chunks(3)
        .zip(baked.chunks(3))
        .filter(|(a, b)| differ(a, b));
    (
        different.count(),
        nodes.chunks(3).filter(|it| differ(it, &nodes[..3])).count(),
    )
}
