use godot::classes::Curve;

use crate::support::*;

#[derive(Component)]
struct Falloff(GodotResourceHandle<Curve>);

#[godot_test]
async fn a_resource_lives_as_long_as_any_handle(test: TestContext) {
    test.frame().await;
    let handle = GodotResourceHandle::new(Curve::new_gd());
    let id = handle.instance_id();
    let entity = test.world(|world| world.spawn(Falloff(handle.clone())).id());
    drop(handle);
    test.frame().await;
    let curve = test.world(|world| world.get::<Falloff>(entity).unwrap().0.get());
    assert_eq!(curve.unwrap().instance_id(), id);
    BevyApp::restart(&test.app()).unwrap();
    assert!(!id.lookup_validity());
}

#[godot_test]
async fn a_handle_dropped_on_another_thread_is_released_on_the_main_one(test: TestContext) {
    let handle = GodotResourceHandle::new(Curve::new_gd());
    let id = handle.instance_id();
    assert!(
        std::thread::spawn(move || handle.get().is_none())
            .join()
            .unwrap()
    );
    assert!(id.lookup_validity());
    test.frame().await;
    assert!(!id.lookup_validity());
}
