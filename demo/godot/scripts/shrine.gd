## Blasts the enemies around it when the hero steps on it, and then recharges.
extends Area2D


func _on_body_entered(_hero: Node2D) -> void:
	if not $Recharge.is_stopped():
		return
	BevyAppSingleton.send_event("blast", global_position)
	$Recharge.start()
	$Ring.modulate.a = 0.2
	var tween := create_tween().set_parallel()
	tween.tween_property($Wave, "scale", Vector2.ONE * 3.0, 0.3).from(Vector2.ZERO)
	tween.tween_property($Wave, "modulate:a", 0.0, 0.5).from(1.0)


func _on_recharge_timeout() -> void:
	$Ring.modulate.a = 1.0
