extends Cannon

const DAMAGE := 20


func _process(_delta: float) -> void:
	$Power.value = power


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_accept") or (event is InputEventMouseButton and event.pressed):
		fire()


func fire() -> void:
	BevyAppSingleton.send_event("shot", DAMAGE)
	$Beam.width = power / 5.0
	create_tween().tween_property($Beam, "modulate:a", 0.0, 0.3).from(1.0)
